package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/bradenaw/juniper/parallel"
	"github.com/destel/rill"

	cp "github.com/claypoole/claypoole"
)

// A mapFunc is PMap, or another map with its signature.
type mapFunc[T, R any] func(*cp.Pool, func(T) R, iter.Seq[T], ...cp.Option) iter.Seq[R]

// A mapErrFunc is PMapErr, or another map with its signature.
type mapErrFunc[T, R any] func(context.Context, *cp.Pool, func(context.Context, T) (R, error), iter.Seq[T], ...cp.Option) iter.Seq2[R, error]

// stage runs the load on a new pool, as the streaming peers start new goroutines.
func (l load[T, R]) stage(pmap mapFunc[T, R], size int, opts ...cp.Option) job {
	return func(n int) int { return l.sum(pmap(cp.NewPool(size), l.task, l.source(n), opts...)) }
}

func (l load[T, R]) stageErr(ctx context.Context, pmap mapErrFunc[T, R], size int, opts ...cp.Option) job {
	task := withContext(l.task)
	return func(n int) int { return l.sumErr(pmap(ctx, cp.NewPool(size), task, l.source(n), opts...)) }
}

// stageOn runs the load through PMap, on a pool that outlives the call.
func (l load[T, R]) stageOn(p *cp.Pool) job {
	return func(n int) int { return l.sum(cp.PMap(p, l.task, l.source(n))) }
}

func withContext[T, R any](task func(T) R) func(context.Context, T) (R, error) {
	return func(_ context.Context, v T) (R, error) { return task(v), nil }
}

func withError[T, R any](task func(T) R) func(T) (R, error) {
	return func(v T) (R, error) { return task(v), nil }
}

// readingFarAhead names a job of this library that reads as far ahead as the peers
// with the largest buffers do.
func readingFarAhead(build func(opts ...cp.Option) job) []contender {
	return []contender{{fmt.Sprintf("WithBuffer(%d)", farAhead), build(cp.WithBuffer(farAhead))}}
}

// orderedRace sets PMap beside all the ordered peers.
func (l load[T, R]) orderedRace(size, n int) race {
	return race{n: n, want: l.plainLoop, ours: l.stage(cp.PMap, size), peers: l.orderedPeers(size)}
}

// orderedRaceOf sets a map beside all the ordered peers, both with its default buffer
// and with their largest.
func (l load[T, R]) orderedRaceOf(pmap mapFunc[T, R], size, n int) race {
	r := l.orderedRace(size, n)
	r.ours = l.stage(pmap, size)
	r.also = readingFarAhead(func(opts ...cp.Option) job { return l.stage(pmap, size, opts...) })
	return r
}

// unorderedRace sets UPMap beside the unordered peers that take one item at a time.
func (l load[T, R]) unorderedRace(size, n int) race {
	l = l.anyOrder()
	return race{n: n, want: l.plainLoop, ours: l.stage(cp.UPMap, size), peers: l.unorderedPeers(size)}
}

// unorderedFarAheadRace sets UPMap beside the unordered peers that read far ahead.
func (l load[T, R]) unorderedFarAheadRace(size, n int) race {
	l = l.anyOrder()
	return race{
		n: n, want: l.plainLoop, ours: l.stage(cp.UPMap, size),
		also:  readingFarAhead(func(opts ...cp.Option) job { return l.stage(cp.UPMap, size, opts...) }),
		peers: append(l.rillMaps(rill.Map, size, farAhead), l.pkgzMap(size, farAhead/(3*size), farAhead)),
	}
}

// chainRace passes each item through three trivial stages of 8 workers.
func chainRace(nextPool func() *cp.Pool) race {
	const stages, size = 3, 8
	l := ints(trivial)
	peers := viaRill(l.source, []int{0, farAhead}, func(in rill.Stream[int]) int {
		for range stages {
			in = rill.OrderedMap(in, size, withError(trivial))
		}
		return l.sumStream(in)
	})
	for _, buffer := range []int{2 * size, farAhead} {
		peers = append(peers, contender{fmt.Sprint("juniper, buffer ", buffer), func(n int) int {
			it := l.iterator(n)
			for range stages {
				it = parallel.MapIterator(it, size, buffer, trivial)
			}
			return l.sumIterator(it)
		}})
	}
	return race{
		n: many / 2, peers: peers,
		want: ints(func(i int) int { return trivial(trivial(trivial(i))) }).plainLoop,
		ours: func(n int) int {
			seq := l.source(n)
			for range stages {
				seq = cp.PMap(nextPool(), trivial, seq)
			}
			return l.sum(seq)
		},
	}
}

// sharingRace runs two stages at once on one pool, and on a pool each.
func sharingRace(size int) race {
	l := ints(trivial)
	return race{
		n: 4 * many, want: l.plainLoop, ours: l.stageOn(cp.NewPool(size)),
		peers: []contender{{"the same, on a pool each", l.stage(cp.PMap, size)}},
	}.wrap(spread(2))
}

// optionRace sets PMap with an option beside PMap without it.
func optionRace(option func() cp.Option) race {
	l := ints(trivial)
	return race{
		n: many, want: l.plainLoop,
		ours:  func(n int) int { return l.stage(cp.PMap, 8, option())(n) },
		peers: []contender{{"plain PMap", l.stage(cp.PMap, 8)}},
	}
}
