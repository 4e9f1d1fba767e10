//go:build go1.25

package claypoole_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// A poolWay runs body(0) to body(n-1) as tasks of p, and waits for them.
type poolWay func(p *cp.Pool, n int, body func(int)) error

// poolWays are the ways to start work and wait for it: each form of stage,
// futures, groups and chains.
var poolWays = func() map[string]poolWay {
	ways := map[string]poolWay{"futures": poolByFutures, "group": poolByGroup}
	for name, stage := range poolStages {
		ways[name] = func(p *cp.Pool, n int, body func(int)) error {
			return stage(p, cpiter.Range(n), func(_ context.Context, i int) { body(i) })
		}
	}
	for name, link := range poolLinks {
		ways["eager chain "+name] = poolByChain(cp.PMap[int, int], link)
		ways["lazy chain "+name] = poolByChain(lazy.UPMap[int, int], link)
	}
	return ways
}()

// poolByFutures waits for the last future first.
func poolByFutures(p *cp.Pool, n int, body func(int)) error {
	var errs []error
	var tasks []*cp.Task
	for i := range n {
		task, err := p.Submit(context.Background(), poolJobOf(body, i))
		if err != nil {
			errs = append(errs, err)
			break
		}
		tasks = append(tasks, task)
	}
	for _, task := range slices.Backward(tasks) {
		errs = append(errs, task.Wait())
	}
	return errors.Join(errs...)
}

func poolByGroup(p *cp.Pool, n int, body func(int)) error {
	group := p.NewGroup(context.Background())
	for i := range n {
		group.Go(poolJobOf(body, i))
	}
	return group.Wait()
}

func poolJobOf(body func(int), i int) poolJob {
	return func(context.Context) error {
		body(i)
		return nil
	}
}

// A poolLink stands between two stages, and passes every item on.
type poolLink func(iter.Seq[int]) iter.Seq[int]

var poolLinks = map[string]poolLink{
	"direct": func(seq iter.Seq[int]) iter.Seq[int] { return seq },
	"through Zip": func(seq iter.Seq[int]) iter.Seq[int] {
		return poolFirsts(cpiter.Zip(seq, cpiter.Count()))
	},
	"through Zip's second": func(seq iter.Seq[int]) iter.Seq[int] {
		return poolSeconds(cpiter.Zip(cpiter.Count(), seq))
	},
	"through Batch": func(seq iter.Seq[int]) iter.Seq[int] {
		return cpiter.Flatten(cpiter.Batch(seq, 2, time.Hour))
	},
	"through another pool": func(seq iter.Seq[int]) iter.Seq[int] {
		return cp.PMap(cp.NewPool(1, poolQuiet()), poolSame, seq)
	},
}

// poolByChain runs body in the stage that is furthest from the reader.
func poolByChain(form poolMap[int], link poolLink) poolWay {
	return func(p *cp.Pool, n int, body func(int)) error {
		return poolPanicAsError(func() {
			first := form(p, func(i int) int {
				body(i)
				return i
			}, cpiter.Range(n))
			_ = slices.Collect(link(form(p, poolSame, link(first))))
		})
	}
}

func poolFirsts[A, B any](pairs iter.Seq2[A, B]) iter.Seq[A] {
	return func(yield func(A) bool) {
		pairs(func(a A, _ B) bool { return yield(a) })
	}
}

func poolSeconds[A, B any](pairs iter.Seq2[A, B]) iter.Seq[B] {
	return func(yield func(B) bool) {
		pairs(func(_ A, b B) bool { return yield(b) })
	}
}
