package main

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/bradenaw/juniper/iterator"
	"github.com/bradenaw/juniper/parallel"
	"github.com/destel/rill"
	"github.com/panjf2000/ants/v2"
	concpool "github.com/sourcegraph/conc/pool"
	"github.com/sourcegraph/conc/stream"
	"golang.org/x/sync/errgroup"

	cpiter "github.com/claypoole/claypoole/iter"
)

const bufferedRill = "rill, buffered input"

// viaRill returns a job for each way to feed rill: its own unbuffered FromSeq, and a
// buffered channel, which is often faster.
func viaRill[T any](source func(int) iter.Seq[T], run func(in rill.Stream[T]) int) []contender {
	return []contender{
		{"rill", func(n int) int { return run(rill.FromSeq(source(n), nil)) }},
		{bufferedRill, func(n int) int {
			in := make(chan rill.Try[T], min(n, 1024))
			go func() {
				defer close(in)
				for v := range source(n) {
					in <- rill.Try[T]{Value: v}
				}
			}()
			return run(in)
		}},
	}
}

func (l load[T, R]) fallible(v T) (R, error) { return l.task(v), nil } //nolint:unparam // the peers' shape

func (l load[T, R]) sumStream(results rill.Stream[R]) (sum int) {
	for r := range results {
		sum = inOrder(sum, l.digest(r.Value))
	}
	return sum
}

func (l load[T, R]) rillAndConc(size int) []contender {
	rills := viaRill(l.source, func(in rill.Stream[T]) int {
		return l.sumStream(rill.OrderedMap(in, size, l.fallible))
	})
	return append(rills, contender{"conc", func(n int) (sum int) {
		s := stream.New().WithMaxGoroutines(size)
		for v := range l.source(n) {
			s.Go(func() stream.Callback {
				r := l.task(v)
				return func() { sum = inOrder(sum, l.digest(r)) }
			})
		}
		s.Wait()
		return sum
	}})
}

// orderedPeers returns every ordered map. Juniper has an iterator type of its own,
// and is given a slice made beforehand, so that it pays for no adapter.
func (l load[T, R]) orderedPeers(size, n int) []contender {
	peers := l.rillAndConc(size)
	items := sync.OnceValue(func() []T { return slices.Collect(l.source(n)) })
	for _, buffer := range []int{2 * size, 1024} {
		peers = append(peers, contender{fmt.Sprint("juniper, buffer ", buffer), func(n int) (sum int) {
			results := parallel.MapIterator(iterator.Slice(items()[:n]), size, buffer, l.task)
			for r, ok := results.Next(); ok; r, ok = results.Next() {
				sum = inOrder(sum, l.digest(r))
			}
			return sum
		}})
	}
	return peers
}

func (l load[T, R]) unorderedPeers(size int) []contender {
	return viaRill(l.source, func(in rill.Stream[T]) (sum int) {
		for r := range rill.Map(in, size, l.fallible) {
			sum += l.digest(r.Value)
		}
		return sum
	})
}

func (l load[T, R]) plainLoop(n int) (sum int) {
	for v := range l.source(n) {
		sum = inOrder(sum, l.digest(l.task(v)))
	}
	return sum
}

// evenSplit is the limit for equal tasks: each core takes its share of a slice.
func evenSplit(task func(int) int) job {
	return func(n int) (sum int) {
		results, cores := make([]int, n), runtime.GOMAXPROCS(0)
		var wg sync.WaitGroup
		for c := range cores {
			wg.Go(func() {
				for i := c * n / cores; i < (c+1)*n/cores; i++ {
					results[i] = task(i)
				}
			})
		}
		wg.Wait()
		for _, r := range results {
			sum = inOrder(sum, r)
		}
		return sum
	}
}

func errgroupPeer(size int) contender {
	return contender{"errgroup", effects(func(n int, effect func(int)) {
		var g errgroup.Group
		g.SetLimit(size)
		for i := range n {
			g.Go(func() error { effect(i); return nil })
		}
		check(g.Wait())
	})}
}

func forEachPeers(size int) []contender {
	peers := []contender{
		errgroupPeer(size),
		{"conc", effects(func(n int, effect func(int)) {
			p := concpool.New().WithMaxGoroutines(size)
			for i := range n {
				p.Go(func() { effect(i) })
			}
			p.Wait()
		})},
		{"ants", effects(func(n int, effect func(int)) {
			var wg sync.WaitGroup
			p := must(ants.NewPoolWithFuncGeneric(size, func(i int) { effect(i); wg.Done() }))
			defer p.Release()
			wg.Add(n)
			for i := range n {
				check(p.Invoke(i))
			}
			wg.Wait()
		})},
	}
	return append(peers, viaRill(cpiter.Range, func(in rill.Stream[int]) int {
		return effects(func(_ int, effect func(int)) {
			check(rill.ForEach(in, size, func(i int) error { effect(i); return nil }))
		})(0)
	})...)
}

func groupPeers(ctx context.Context, size int) []contender {
	return []contender{errgroupPeer(size), {"pond", effects(func(n int, effect func(int)) {
		g := pond.NewPool(size).NewGroupContext(ctx)
		for i := range n {
			g.SubmitErr(func() error { effect(i); return nil })
		}
		check(g.Wait())
	})}}
}

// pondFutures submits this many tasks at a time, and then waits for each.
func pondFutures(ctx context.Context, size, atOnce int) []contender {
	return []contender{{"pond", func(n int) int {
		p := pond.NewResultPool[int](size, pond.WithContext(ctx))
		return futures(n, atOnce, func(i int) pond.ResultTask[int] {
			return p.SubmitErr(func() (int, error) { return trivial(i), nil })
		})
	}}}
}
