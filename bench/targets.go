package main

import (
	"context"
	"fmt"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/lazy"
)

const many = 200_000 // trivial tasks in a round

// targetRows are the rows whose ratios this library sets out to reach.
func targetRows() (rows []row) {
	ctx := context.Background()
	light := ints(trivial)
	bySize := func(name string, targets [3]float64, build func(size int) row) {
		for i, size := range []int{2, 8, 64} {
			r := build(size)
			r.name, r.target = fmt.Sprintf("%s, pool %d", name, size), targets[i]
			rows = append(rows, r)
		}
	}
	bySize("`PMap`, trivial", [3]float64{2, 4, 6}, func(size int) row {
		return light.pmapRow("", size, many, 0)
	})
	bySize("`PMapErr`, trivial", [3]float64{2, 4, 6}, func(size int) row {
		return row{n: many, ours: light.orderedErr(ctx, size), peers: light.orderedPeers(size, many)}
	})
	bySize("`PMap`, 1 µs", [3]float64{1.4, 1.4, 1.4}, func(size int) row {
		return ints(busy(time.Microsecond)).pmapRow("", size, many/2, 0)
	})
	bySize("`PMap`, 20 µs", [3]float64{0.92, 0.92, 0.92}, func(size int) row {
		task := busy(20 * time.Microsecond)
		return row{n: 15_000, ours: ints(task).ordered(cp.PMap, size), peers: []contender{{"an even split", evenSplit(task)}}}
	})
	bySize("`UPMap`, trivial", [3]float64{2, 4, 6}, func(size int) row {
		return row{n: many, ours: light.unordered(cp.UPMap, size), peers: light.unorderedPeers(size)}
	})
	bySize("`lazy.PMap`, trivial", [3]float64{1, 2, 4}, func(size int) row {
		return row{n: many, ours: light.ordered(lazy.PMap, size), peers: light.orderedPeers(size, many)}
	})
	bySize("`PDoseq`, trivial", [3]float64{1.2, 2, 3}, func(size int) row {
		return row{n: many, ours: doseq(size), peers: forEachPeers(size)}
	})
	for _, items := range []int{1, 3, 9} {
		rows = append(rows, wholeCalls(light.pmapRow(fmt.Sprintf("`PMap`, a call of %d, new pool of 4", items), 4, items, 1), 30_000))
	}
	sleepy := ints(longTailed)
	return append(rows,
		row{name: "`PMap`, log-normal sleeps, pool 16", n: 1500, target: 2, ours: sleepy.ordered(cp.PMap, 16), peers: sleepy.rillAndConc(16)},
		chainRow("Three stages, a pool of 8 each", func() [3]*cp.Pool { return [3]*cp.Pool{cp.NewPool(8), cp.NewPool(8), cp.NewPool(8)} }),
		chainRow("Three stages, one pool of 8", func() [3]*cp.Pool { p := cp.NewPool(8); return [3]*cp.Pool{p, p, p} }),
		goRow("`Pool.Go`, pool 8", 1, 1.5),
		row{name: "`Group`, pool 8", n: many, target: 2, ours: group(ctx, 8), peers: groupPeers(ctx, 8)},
		futureRow(ctx, "`Submit` 1, then `Wait`, pool 8", 1, 2),
		futureRow(ctx, "`Submit` 1,000, then `Wait`, pool 8", 1000, 2),
	)
}

// wholeCalls turns a row of a few items into one whose unit is the whole call.
func wholeCalls(r row, times int) row {
	repeat := func(j job) job { return calls(r.n, j) }
	r.ours, r.peers = repeat(r.ours), each(r.peers, repeat)
	r.n = times
	return r
}

func chainRow(name string, pools func() [3]*cp.Pool) row {
	l := ints(trivial)
	return row{
		name: name, n: many / 2, target: 3,
		ours: func(n int) int {
			seq := l.source(n)
			for _, p := range pools() {
				seq = cp.PMap(p, l.task, seq)
			}
			return l.sum(seq)
		},
		peers: viaRill(l.source, func(in rill.Stream[int]) int {
			for range 3 {
				in = rill.OrderedMap(in, 8, l.fallible)
			}
			return l.sumStream(in)
		}),
	}
}

func goRow(name string, submitters int, target float64) row {
	return row{
		name: name, n: many, target: target,
		ours:  flood(submitters, func() *cp.Pool { return cp.NewPool(8) }),
		peers: []contender{{"pond", flood(submitters, func() pond.Pool { return pond.NewPool(8) })}},
	}
}

func futureRow(ctx context.Context, name string, atOnce int, target float64) row {
	return row{name: name, n: many / 2, target: target, ours: submitAndWait(ctx, 8, atOnce), peers: pondFutures(ctx, 8, atOnce)}
}
