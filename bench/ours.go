package main

import (
	"context"
	"iter"
	"sync"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A mapFunc is PMap, or another map with its signature.
type mapFunc[T, R any] func(*cp.Pool, func(T) R, iter.Seq[T], ...cp.Option) iter.Seq[R]

func (l load[T, R]) sum(results iter.Seq[R]) (sum int) {
	for r := range results {
		sum = inOrder(sum, l.digest(r))
	}
	return sum
}

func (l load[T, R]) ordered(pmap mapFunc[T, R], size int, opts ...cp.Option) job {
	return func(n int) int { return l.sum(pmap(cp.NewPool(size), l.task, l.source(n), opts...)) }
}

func (l load[T, R]) unordered(upmap mapFunc[T, R], size int, opts ...cp.Option) job {
	return func(n int) (sum int) {
		for r := range upmap(cp.NewPool(size), l.task, l.source(n), opts...) {
			sum += l.digest(r)
		}
		return sum
	}
}

func (l load[T, R]) orderedErr(ctx context.Context, size int) job {
	task := func(_ context.Context, v T) (R, error) { return l.fallible(v) }
	return func(n int) (sum int) {
		for r, err := range cp.PMapErr(ctx, cp.NewPool(size), task, l.source(n)) {
			sum = inOrder(sum, l.digest(must(r, err)))
		}
		return sum
	}
}

// pmapRow sets PMap beside all the ordered peers.
func (l load[T, R]) pmapRow(name string, size, n int, target float64) row {
	return row{name: name, n: n, target: target, ours: l.ordered(cp.PMap, size), peers: l.orderedPeers(size, n)}
}

func doseq(size int, opts ...cp.Option) job {
	return effects(func(n int, effect func(int)) { cp.PDoseq(cp.NewPool(size), cpiter.Range(n), effect, opts...) })
}

func group(ctx context.Context, size int) job {
	return effects(func(n int, effect func(int)) {
		g := cp.NewPool(size).NewGroup(ctx)
		for i := range n {
			g.Go(func(context.Context) error { effect(i); return nil })
		}
		check(g.Wait())
	})
}

// A goPool is a pool of this library or of pond.
type goPool interface {
	Go(func()) error
	StopAndWait()
}

// flood has these many goroutines share the calls of Go, and waits for the tasks.
func flood[P goPool](submitters int, newPool func() P) job {
	return effects(func(n int, effect func(int)) {
		p := newPool()
		var wg sync.WaitGroup
		for s := range submitters {
			wg.Go(func() {
				for i := s; i < n; i += submitters {
					check(p.Go(func() { effect(i) }))
				}
			})
		}
		wg.Wait()
		p.StopAndWait()
	})
}

// futures submits atOnce tasks and then waits for each, until n are done.
func futures[F interface{ Wait() (int, error) }](n, atOnce int, submit func(int) F) (sum int) {
	pending := make([]F, atOnce)
	for first := 0; first < n; first += atOnce {
		for i := range pending {
			pending[i] = submit(first + i)
		}
		for _, f := range pending {
			sum += must(f.Wait())
		}
	}
	return sum
}

func submitAndWait(ctx context.Context, size, atOnce int) job {
	return func(n int) int {
		p := cp.NewPool(size)
		return futures(n, atOnce, func(i int) *cp.Future[int] {
			return must(cp.Submit(ctx, p, func(context.Context) (int, error) { return trivial(i), nil }))
		})
	}
}
