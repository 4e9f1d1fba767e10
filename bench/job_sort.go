package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc"
	"golang.org/x/sync/errgroup"

	cp "github.com/claypoole/claypoole"
)

// serialBelow is the length under which a part is not split further.
const serialBelow = 2048

// sortRace sorts random numbers with a parallel quicksort. Those that have a limit get
// a worker for each core.
func sortRace() race {
	const n = 500_000
	ctx, cores := context.Background(), runtime.GOMAXPROCS(0)
	ours, theirs := cp.NewPool(cores), newPond(cores)
	input, scratch := rand.New(rand.NewPCG(1, 2)).Perm(n), make([]int, n)
	sorting := func(sort func([]int)) job {
		return func(int) int {
			copy(scratch, input)
			sort(scratch)
			return inPlace(scratch)
		}
	}
	return race{
		n: n, want: sorting(slices.Sort[[]int]),
		ours: sorting(func(s []int) { sortByRange(ours, s) }),
		also: []contender{{"Group", sorting(func(s []int) {
			g := ours.NewGroup(ctx)
			quicksort(s, func(part func()) { g.Go(func(context.Context) error { part(); return nil }) })
			check(g.Wait())
		})}},
		peers: []contender{
			{"errgroup, no limit", sorting(func(s []int) {
				var g errgroup.Group
				quicksort(s, func(part func()) { g.Go(func() error { part(); return nil }) })
				check(g.Wait())
			})},
			{"errgroup, TryGo", sorting(func(s []int) {
				var g errgroup.Group
				g.SetLimit(cores)
				quicksort(s, func(part func()) {
					if !g.TryGo(func() error { part(); return nil }) {
						part()
					}
				})
				check(g.Wait())
			})},
			{"conc WaitGroup", sorting(func(s []int) {
				var wg conc.WaitGroup
				quicksort(s, wg.Go)
				wg.Wait()
			})},
			{"pond", sorting(func(s []int) {
				g := theirs.NewGroup()
				g.Submit(func() { quicksort(s, func(part func()) { g.Submit(part) }) })
				check(g.Wait())
			})},
		},
	}
}

func sortByRange(p *cp.Pool, s []int) {
	if len(s) < serialBelow {
		slices.Sort(s)
		return
	}
	parts := partition(s)
	cp.PRange(p, 2, func(i int) { sortByRange(p, parts[i]) })
}

// quicksort hands parts of s to start. It is sorted once all of those have run.
func quicksort(s []int, start func(part func())) {
	for len(s) >= serialBelow {
		parts := partition(s)
		start(func() { quicksort(parts[0], start) })
		s = parts[1]
	}
	slices.Sort(s)
}

// partition moves the last number to its place, and returns the parts on either side.
func partition(s []int) [2][]int {
	last, below := len(s)-1, 0
	pivot := s[last]
	for i, v := range s[:last] {
		if v < pivot {
			s[i], s[below] = s[below], v
			below++
		}
	}
	s[last], s[below] = s[below], pivot
	return [2][]int{s[:below], s[below+1:]}
}
