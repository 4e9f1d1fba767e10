package main

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// entryRows time the other entry points on this many items, beside their nearest
// peers. For a few items, the unit is the whole call.
func entryRows(items int) []row {
	rows := slices.Concat(mapEntries(items), poolEntries(), glueEntries(items))
	for i, r := range rows {
		r.n = items
		if items < 1000 {
			r = wholeCalls(r, 2000)
			r.name += fmt.Sprintf(", a call of %d", items)
		} else {
			r.name += ", each of 10⁶"
		}
		rows[i] = r
	}
	return rows
}

func mapEntries(items int) []row {
	ctx, l := context.Background(), ints(trivial)
	ordered := l.orderedPeers(8, items)
	funcs := sync.OnceValue(func() []func() int {
		return slices.Collect(generate(func(i int) func() int { return func() int { return trivial(i) } })(items))
	})
	return []row{
		{name: "`PFor2`", peers: ordered, ours: func(n int) int {
			return l.sum(cp.PFor2(cp.NewPool(8), cpiter.Enumerate(l.source(n)), func(i, _ int) int { return trivial(i) }))
		}},
		{name: "`PCalls`", peers: ordered, ours: func(int) int { return l.sum(cp.PCalls(cp.NewPool(8), funcs()...)) }},
		{name: "`PriorityBy`", peers: ordered, ours: l.ordered(cp.PMap, 8, cp.PriorityBy(func(i int) int { return i % 7 }))},
		{name: "`PMap` on a subpool", peers: ordered, ours: func(n int) int {
			return l.sum(cp.PMap(cp.NewPool(16).NewSubpool(8), l.task, l.source(n)))
		}},
		{name: "`PMap` within a task of its full pool", peers: ordered, ours: func(n int) int {
			p := cp.NewPool(1)
			return must(must(cp.Submit(ctx, p, func(context.Context) (int, error) {
				return l.sum(cp.PMap(p, l.task, l.source(n))), nil
			})).Wait())
		}},
		{name: "`lazy.UPMap`", peers: l.unorderedPeers(8), ours: l.unordered(lazy.UPMap, 8)},
		{name: "`PDoseqErr`", peers: forEachPeers(8), ours: effects(func(n int, effect func(int)) {
			check(cp.PDoseqErr(ctx, cp.NewPool(8), l.source(n), func(_ context.Context, i int) error { effect(i); return nil }))
		})},
	}
}

func poolEntries() []row {
	ctx, l := context.Background(), ints(trivial)
	return []row{
		{
			name:  "`Go` on a subpool",
			ours:  flood(1, func() *cp.Pool { return cp.NewPool(16).NewSubpool(8) }),
			peers: []contender{{"pond", flood(1, func() pond.Pool { return pond.NewPool(16).NewSubpool(8) })}},
		},
		{
			name: "`Go` with a new priority for each",
			ours: effects(func(n int, effect func(int)) {
				p := cp.NewPool(8)
				for i := range n {
					check(p.WithPriority(i % 7).Go(func() { effect(i) }))
				}
				p.StopAndWait()
			}),
			peers: []contender{{"pond, no priorities", flood(1, func() pond.Pool { return pond.NewPool(8) })}},
		},
		{
			name:  "`Go` on a queue of 16",
			ours:  flood(1, func() *cp.Pool { return cp.NewPool(8, cp.WithQueueSize(16)) }),
			peers: []contender{{"pond", flood(1, func() pond.Pool { return pond.NewPool(8, pond.WithQueueSize(16)) })}},
		},
		{
			name: "`ResultGroup`",
			ours: func(n int) int {
				g := cp.NewResultGroup[int](ctx, cp.NewPool(8))
				for i := range n {
					g.Go(func(context.Context) (int, error) { return trivial(i), nil })
				}
				return l.sum(slices.Values(must(g.Wait())))
			},
			peers: []contender{{"pond", func(n int) int {
				g := pond.NewResultPool[int](8).NewGroup()
				for i := range n {
					g.SubmitErr(func() (int, error) { return trivial(i), nil })
				}
				return l.sum(slices.Values(must(g.Wait())))
			}}},
		},
	}
}

func glueEntries(items int) []row {
	text := sync.OnceValue(func() string { return strings.Repeat("a line of about the usual length, with CRLF\r\n", items) })
	return []row{
		batchRow("`Batch` by size", 0, -1),
		batchRow("`Batch` by size and time", time.Second, time.Second),
		{
			name: "`Zip`",
			ours: func(n int) (sum int) {
				for a, b := range cpiter.Zip(cpiter.Range(n), cpiter.Count()) {
					sum += a + b
				}
				return sum
			},
			peers: []contender{{"a loop on `iter.Pull`", func(n int) (sum int) {
				next, stop := iter.Pull(cpiter.Count())
				defer stop()
				for a := range cpiter.Range(n) {
					b, _ := next()
					sum += a + b
				}
				return sum
			}}},
		},
		{
			name: "`Lines`",
			ours: func(int) (sum int) {
				for line, err := range cpiter.Lines(strings.NewReader(text())) {
					lastLine = must(line, err)
					sum += len(lastLine)
				}
				return sum
			},
			peers: []contender{{"a loop on `bufio.Scanner`", func(int) (sum int) {
				sc := bufio.NewScanner(strings.NewReader(text()))
				for sc.Scan() {
					lastLine = sc.Text()
					sum += len(lastLine)
				}
				check(sc.Err())
				return sum
			}}},
		},
	}
}

// lastLine makes both readers of lines produce their strings.
var lastLine string

func batchRow(name string, maxWait, rillTimeout time.Duration) row {
	const size = 100
	return row{
		name: name,
		ours: func(n int) (sum int) {
			for batch := range cpiter.Batch(cpiter.Range(n), size, maxWait) {
				sum += len(batch) + batch[0]
			}
			return sum
		},
		peers: viaRill(cpiter.Range, func(in rill.Stream[int]) (sum int) {
			for batch := range rill.Batch(in, size, rillTimeout) {
				sum += len(batch.Value) + batch.Value[0]
			}
			return sum
		}),
	}
}
