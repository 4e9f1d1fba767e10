package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/destel/rill"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// moreRows are the rows that have no target but to be no slower than a peer.
func moreRows() []row {
	return slices.Concat(entryRows(10), entryRows(1_000_000), loadRows(), readAheadRows(), idleRows(), realRows())
}

// loadRows vary the items, the tasks, the pool and the machine.
func loadRows() []row {
	light := ints(trivial)
	live := cancellable()
	type wide [32]int
	wides := load[wide, wide]{
		source: generate(func(i int) wide { return wide{i} }),
		task:   func(w wide) wide { w[31] = trivial(w[0]); return w },
		digest: func(w wide) int { return w[31] },
	}
	pointers := load[*int, *int]{
		source: generate(func(i int) *int { return &i }),
		task:   func(p *int) *int { return p },
		digest: func(p *int) int { return *p },
	}
	rows := []row{
		{name: "`PMapErr`, cancellable context", n: many, ours: light.orderedErr(live, 8), peers: light.orderedPeers(8, many)},
		{name: "`Group`, cancellable context", n: many, ours: group(live, 8), peers: groupPeers(live, 8)},
		futureRow(live, "`Submit` 1,000, cancellable context", 1000, 0),
		wides.pmapRow("`PMap`, 256-byte items", 8, many, 0),
		pointers.pmapRow("`PMap`, pointer items", 8, many, 0),
		ints(deep).pmapRow("`PMap`, a task with a 32 KiB stack", 8, many/10, 0),
		light.pmapRow("`PMap`, pool 1", 1, many, 0),
		light.pmapRow("`PMap`, pool 3", 3, many, 0),
		light.pmapRow("`PMap`, pool 1,000", 1000, many, 0),
		{name: "`PMap`, `Unlimited` (peers 200)", n: many, ours: light.ordered(cp.PMap, cp.Unlimited), peers: light.orderedPeers(200, many)},
		{name: "`PMap`, 10⁷ items", n: 10_000_000, ours: light.ordered(cp.PMap, 8)},
		crowdRow(),
		goRow("`Pool.Go`, 100 submitters", 100, 0),
	}
	for _, procs := range []int{1, 8} {
		quick := light.pmapRow(fmt.Sprint("`PMap`, trivial, GOMAXPROCS ", procs), 8, many, 0)
		slower := ints(busy(time.Microsecond)).pmapRow(fmt.Sprint("`PMap`, 1 µs, GOMAXPROCS ", procs), 8, many/2, 0)
		quick.procs, slower.procs = procs, procs
		rows = append(rows, quick, slower)
	}
	return rows
}

// cancellable returns a context that could end, but does not.
func cancellable() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, cancel)
	return ctx
}

func generate[T any](item func(int) T) func(int) iter.Seq[T] {
	return func(n int) iter.Seq[T] {
		return func(yield func(T) bool) {
			for i := range n {
				if !yield(item(i)) {
					return
				}
			}
		}
	}
}

// crowdRow has many goroutines make small calls. They share one pool; the peers,
// which cannot share, have 8 goroutines for each call.
func crowdRow() row {
	l, pool := ints(trivial), cp.NewPool(8)
	crowd := func(j job) job { return spread(100, calls(10, j)) }
	return row{
		name: "100 goroutines, calls of 10 on one pool", n: 20_000,
		ours:  crowd(func(n int) int { return l.sum(cp.PMap(pool, l.task, l.source(n))) }),
		peers: each(l.orderedPeers(8, 10), crowd),
	}
}

// readAheadRows compare like with like: neither side, or both, reading far ahead.
func readAheadRows() (rows []row) {
	light := ints(trivial)
	unbuffered := func(peers []contender) []contender {
		return slices.DeleteFunc(peers, func(c contender) bool { return c.name == bufferedRill })
	}
	for _, size := range []int{2, 8, 64} {
		rows = append(rows, row{
			name: fmt.Sprintf("`PDoseq`, pool %d, peers unbuffered", size), n: many,
			ours: doseq(size), peers: unbuffered(forEachPeers(size)),
		})
	}
	return append(rows,
		row{name: "`PDoseq`, pool 2, `WithBuffer(1024)`", n: many, ours: doseq(2, cp.WithBuffer(1024)), peers: forEachPeers(2)},
		row{name: "`UPMap`, pool 2, peers unbuffered", n: many, ours: light.unordered(cp.UPMap, 2), peers: unbuffered(light.unorderedPeers(2))},
		row{name: "`UPMap`, pool 2, `WithBuffer(1024)`", n: many, ours: light.unordered(cp.UPMap, 2, cp.WithBuffer(1024)), peers: light.unorderedPeers(2)},
	)
}

// idleRows time a stage that has next to nothing to do.
func idleRows() []row {
	// lone sends each item only once it has the result of the one before.
	lone := func(results func(in <-chan int) iter.Seq[int]) job {
		return func(n int) (sum int) {
			in, sent := make(chan int, 1), 1
			in <- 0
			for r := range results(in) {
				if sum += r; sent == n {
					close(in)
				} else {
					in <- sent
					sent++
				}
			}
			return sum
		}
	}
	asleep := ints(func(i int) int { time.Sleep(200 * time.Millisecond); return i })
	sleepers := asleep.pmapRow("CPU time for a call of 8 tasks that sleep 200 ms", 8, 8, 0)
	sleepers = wholeCalls(sleepers, 1)
	sleepers.cost = cpuTime
	return []row{{
		name: "A lone item to its result, idle stage", n: many / 10,
		ours: lone(func(in <-chan int) iter.Seq[int] { return cp.PMap(cp.NewPool(8), trivial, cpiter.FromChan(in)) }),
		peers: []contender{{"rill", lone(func(in <-chan int) iter.Seq[int] {
			return func(yield func(int) bool) {
				for r := range rill.OrderedMap(rill.FromChan(in, nil), 8, ints(trivial).fallible) {
					yield(r.Value)
				}
			}
		})}},
	}, sleepers}
}
