package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	concpool "github.com/sourcegraph/conc/pool"

	cp "github.com/claypoole/claypoole"
)

// In the races of this file, every contender that has a pool of 8 makes it once.

// newPond returns pond's fastest pool, which does not recover from panics.
func newPond(size int, opts ...pond.Option) pond.Pool {
	return pond.NewPool(size, append(opts, pond.WithoutPanicRecovery())...)
}

func newPondResults() pond.ResultPool[int] {
	return pond.NewResultPool[int](8, pond.WithoutPanicRecovery())
}

// flood starts n tasks and waits for them. Not every pool can wait for its tasks and
// then be used again, so all pay for the same WaitGroup.
func flood(start func(task func()) error) job {
	return effects(func(n int, effect func(int)) {
		var wg sync.WaitGroup
		wg.Add(n)
		for i := range n {
			check(start(func() { effect(i); wg.Done() }))
		}
		wg.Wait()
	})
}

// goRace sets Pool.Go beside the pools with a queue of no limit. gopool starts another
// worker only while as many tasks wait as its threshold says; the default is 1.
func goRace(n int) race {
	peers := []contender{{"pond", flood(newPond(8).Go)}}
	for _, threshold := range []int32{1, 64} {
		p := gopool.NewPool("bench", 8, &gopool.Config{ScaleThreshold: threshold})
		start := func(task func()) error { p.Go(task); return nil }
		peers = append(peers, contender{fmt.Sprint("gopool, threshold ", threshold), flood(start)})
	}
	return race{n: n, want: plainEffects, ours: flood(cp.NewPool(8).Go), peers: peers}
}

func groupRace(ctx context.Context, n int) race {
	ours, theirs := cp.NewPool(8), newPond(8)
	return race{
		n: n, want: plainEffects,
		ours: effects(func(n int, effect func(int)) {
			g := ours.NewGroup(ctx)
			for i := range n {
				g.Go(func(context.Context) error { effect(i); return nil })
			}
			check(g.Wait())
		}),
		peers: []contender{errgroupForEach(8), concForEach(8), {"pond", effects(func(n int, effect func(int)) {
			g := theirs.NewGroupContext(ctx)
			for i := range n {
				g.SubmitErr(func() error { effect(i); return nil })
			}
			check(g.Wait())
		})}},
	}
}

func resultGroupRace(ctx context.Context, n int) race {
	l, ours, theirs := ints(trivial).anyOrder(), cp.NewPool(8), newPondResults()
	return race{
		n: n, want: l.plainLoop,
		ours: func(n int) int {
			g := cp.NewResultGroup[int](ctx, ours)
			for i := range n {
				g.Go(func(context.Context) (int, error) { return trivial(i), nil })
			}
			return l.sum(slices.Values(must(g.Wait())))
		},
		peers: []contender{
			{"pond", func(n int) int {
				g := theirs.NewGroupContext(ctx)
				for i := range n {
					g.SubmitErr(func() (int, error) { return trivial(i), nil })
				}
				return l.sum(slices.Values(must(g.Wait())))
			}},
			{"conc pool", func(n int) int {
				p := concpool.NewWithResults[int]().WithMaxGoroutines(8)
				for i := range n {
					p.Go(func() int { return trivial(i) })
				}
				return l.sum(slices.Values(p.Wait()))
			}},
		},
	}
}

// futureRace submits atOnce tasks and then waits for each, until n are done.
func futureRace(ctx context.Context, atOnce, n int) race {
	ours, theirs := cp.NewPool(8), newPondResults()
	return race{
		n: n, want: ints(trivial).plainLoop,
		ours: futures(atOnce, func(i int) *cp.Future[int] {
			return must(cp.Submit(ctx, ours, func(context.Context) (int, error) { return trivial(i), nil }))
		}),
		peers: []contender{{"pond", futures(atOnce, func(i int) pond.ResultTask[int] {
			return theirs.SubmitErr(func() (int, error) { return trivial(i), nil })
		})}},
	}
}

func futures[F interface{ Wait() (int, error) }](atOnce int, submit func(int) F) job {
	return func(n int) (sum int) {
		pending := make([]F, atOnce)
		for first := 0; first < n; first += atOnce {
			for i := range pending {
				pending[i] = submit(first + i)
			}
			for _, f := range pending {
				sum = inOrder(sum, must(f.Wait()))
			}
		}
		return sum
	}
}
