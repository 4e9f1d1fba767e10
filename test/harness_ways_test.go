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

// A waitWay runs body(0) to body(n-1) as tasks of p, and waits for them.
type waitWay func(p *cp.Pool, n int, body func(int)) error

// waitWays are the ways to start work and wait for it: each form of stage,
// futures, groups, slice forms and chains.
var waitWays = func() map[string]waitWay {
	ways := map[string]waitWay{"futures": byFutures, "group": byGroup}
	for name, stage := range stageForms {
		ways[name] = func(p *cp.Pool, n int, body func(int)) error {
			return stage(p, cpiter.Range(n), func(_ context.Context, i int) { body(i) })
		}
	}
	for _, name := range []string{"PMapSlice", "PRangeErr"} {
		ways[name] = sliceForms[name].wait
	}
	for name, link := range detours {
		ways["eager chain "+name] = byChain(cp.PMap[int, int], link)
		ways["lazy chain "+name] = byChain(lazy.UPMap[int, int], link)
	}
	return ways
}()

// byFutures waits for the last future first.
func byFutures(p *cp.Pool, n int, body func(int)) error {
	var errs []error
	var tasks []*cp.Task
	for i := range n {
		task, err := p.Submit(context.Background(), jobOf(body, i))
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

func byGroup(p *cp.Pool, n int, body func(int)) error {
	group := p.NewGroup(context.Background())
	for i := range n {
		group.Go(jobOf(body, i))
	}
	return group.Wait()
}

// A detour stands between two stages, and passes every item on.
type detour func(iter.Seq[int]) iter.Seq[int]

var detours = map[string]detour{
	"direct": func(seq iter.Seq[int]) iter.Seq[int] { return seq },
	"through Zip": func(seq iter.Seq[int]) iter.Seq[int] {
		return firstsOf(cpiter.Zip(seq, cpiter.Count()))
	},
	"through Zip's second": func(seq iter.Seq[int]) iter.Seq[int] {
		return secondsOf(cpiter.Zip(cpiter.Count(), seq))
	},
	"through Batch": func(seq iter.Seq[int]) iter.Seq[int] {
		return cpiter.Flatten(cpiter.Batch(seq, 2, time.Hour))
	},
	"through another pool": func(seq iter.Seq[int]) iter.Seq[int] {
		return cp.PMap(cp.NewPool(1, quietPanics()), itself, seq)
	},
}

// byChain runs body in the stage that is furthest from the reader.
func byChain(form mapFunc[int], link detour) waitWay {
	return func(p *cp.Pool, n int, body func(int)) error {
		return panicAsError(func() {
			first := form(p, func(i int) int {
				body(i)
				return i
			}, cpiter.Range(n))
			_ = slices.Collect(link(form(p, itself, link(first))))
		})
	}
}

func firstsOf[A, B any](pairs iter.Seq2[A, B]) iter.Seq[A] {
	return func(yield func(A) bool) {
		pairs(func(a A, _ B) bool { return yield(a) })
	}
}

func secondsOf[A, B any](pairs iter.Seq2[A, B]) iter.Seq[B] {
	return func(yield func(B) bool) {
		pairs(func(_ A, b B) bool { return yield(b) })
	}
}

// builtLater builds a sequence only once it is ranged over, on the driver.
func builtLater(build func() iter.Seq[int]) iter.Seq[int] {
	return func(yield func(int) bool) { build()(yield) }
}
