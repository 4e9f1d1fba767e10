package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	cp "github.com/claypoole/claypoole"
)

// A treeSum adds up the n leaves that begin at first, one half beside the other.
type treeSum func(first, n int) int

// treeRace sets a recursion on a pool of 8 beside errgroup with no limit. With a
// limit, errgroup deadlocks when a task waits for its children.
func treeRace(onPool func(*cp.Pool) treeSum) race {
	fromRoot := func(sum treeSum) job { return func(n int) int { return sum(0, n) } }
	return race{
		n: 1 << 14, want: ints(trivial).anyOrder().plainLoop, ours: fromRoot(onPool(cp.NewPool(8))),
		peers: []contender{
			{"errgroup, a goroutine for one half", fromRoot(errgroupForkOne)},
			{"errgroup, a goroutine for each half", fromRoot(errgroupForkBoth)},
		},
	}
}

func futureTree(p *cp.Pool) (sum treeSum) {
	ctx := context.Background()
	return func(first, n int) int {
		if n == 1 {
			return trivial(first)
		}
		left := must(cp.Submit(ctx, p, func(context.Context) (int, error) { return sum(first, n/2), nil }))
		right := sum(first+n/2, n/2)
		return must(left.Wait()) + right
	}
}

func rangeTree(p *cp.Pool) (sum treeSum) {
	return func(first, n int) int {
		if n == 1 {
			return trivial(first)
		}
		var halves [2]int
		cp.PRange(p, 2, func(i int) { halves[i] = sum(first+i*n/2, n/2) })
		return halves[0] + halves[1]
	}
}

func errgroupForkOne(first, n int) int {
	if n == 1 {
		return trivial(first)
	}
	var (
		g    errgroup.Group
		left int
	)
	g.Go(func() error { left = errgroupForkOne(first, n/2); return nil })
	right := errgroupForkOne(first+n/2, n/2)
	check(g.Wait())
	return left + right
}

func errgroupForkBoth(first, n int) int {
	if n == 1 {
		return trivial(first)
	}
	var (
		g      errgroup.Group
		halves [2]int
	)
	for i := range halves {
		g.Go(func() error { halves[i] = errgroupForkBoth(first+i*n/2, n/2); return nil })
	}
	check(g.Wait())
	return halves[0] + halves[1]
}
