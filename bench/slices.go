package main

import (
	"runtime"
	"slices"
	"sync"

	"github.com/bradenaw/juniper/parallel"
	conciter "github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A sliceLoad is the work of a map from one slice to another.
type sliceLoad[T, R any] struct {
	input func(n int) []T
	task  func(T) R
	sum   func([]R) int
}

// intSlice is the load that applies task to a slice of up to n numbers, made beforehand.
func intSlice(task func(int) int, n int) sliceLoad[int, int] {
	in := slices.Collect(cpiter.Range(n))
	return sliceLoad[int, int]{func(n int) []int { return in[:n] }, task, inPlace}
}

// inPlace is a checksum that depends on the order. It is cheaper than inOrder, which
// would take as long as a trivial map of a slice does.
func inPlace(results []int) (sum int) {
	for i, r := range results {
		sum += r ^ i
	}
	return sum
}

// collected is the same work as l, with the whole source read before the map begins.
func (l load[T, R]) collected() sliceLoad[T, R] {
	return sliceLoad[T, R]{
		input: func(n int) []T { return slices.AppendSeq(make([]T, 0, n), l.source(n)) },
		task:  l.task,
		sum:   func(results []R) int { return l.sum(slices.Values(results)) },
	}
}

// through returns the job in which apply does the map.
func (l sliceLoad[T, R]) through(apply func([]T) []R) job {
	return func(n int) int { return l.sum(apply(l.input(n))) }
}

// race sets PMapSlice beside the slice maps of the peers, none of which has a pool.
func (l sliceLoad[T, R]) race(size, n int) race {
	p := cp.NewPool(size)
	return race{
		n: n, want: l.through(l.plainLoop),
		ours: l.through(func(in []T) []R { return cp.PMapSlice(p, l.task, in) }),
		peers: []contender{
			{"conc Mapper", l.through(func(in []T) []R {
				return conciter.Mapper[T, R]{MaxGoroutines: size}.Map(in, func(v *T) R { return l.task(*v) })
			})},
			{"juniper Map", l.through(func(in []T) []R { return parallel.Map(size, in, l.task) })},
			{"errgroup", l.through(func(in []T) []R {
				out := make([]R, len(in))
				var g errgroup.Group
				g.SetLimit(size)
				for i, v := range in {
					g.Go(func() error { out[i] = l.task(v); return nil })
				}
				check(g.Wait())
				return out
			})},
		},
	}
}

// limitRace sets PMapSlice beside the limit for tasks of equal length.
func (l sliceLoad[T, R]) limitRace(size, n int) race {
	r := l.race(size, n)
	r.peers = []contender{{"an even split over the cores", l.through(l.evenSplit)}}
	return r
}

func (l sliceLoad[T, R]) plainLoop(in []T) []R {
	out := make([]R, len(in))
	for i, v := range in {
		out[i] = l.task(v)
	}
	return out
}

func (l sliceLoad[T, R]) evenSplit(in []T) []R {
	out, cores := make([]R, len(in)), runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for c := range cores {
		from, to := c*len(in)/cores, (c+1)*len(in)/cores
		wg.Go(func() {
			for i := from; i < to; i++ {
				out[i] = l.task(in[i])
			}
		})
	}
	wg.Wait()
	return out
}

// streamLimitRace sets PMap beside the limit for tasks of equal length.
func streamLimitRace(task func(int) int, size, n int) race {
	l, s := ints(task), intSlice(task, n)
	s.sum = l.collected().sum
	r := s.limitRace(size, n)
	r.ours = l.stage(cp.PMap, size)
	return r
}
