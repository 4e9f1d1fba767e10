package main

import (
	"fmt"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"
	"github.com/panjf2000/ants/v2"
	concpool "github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// forEachRace sets PDoseq beside the peers that, like it, hold at most 2 × size
// items: size are running, size − 1 are queued, and the producer waits to queue one.
// Each contender makes a new pool for each call.
func forEachRace(size, n int) race {
	return race{
		n: n, want: plainEffects, ours: doseq(size),
		peers: append(rillForEach(size, 0, size-1),
			errgroupForEach(size), concForEach(size), antsForEach(size), pondForEach(size, size-1), pkgzForEach(size, 0)),
	}
}

// forEachFarAheadRace sets PDoseq beside the peers that read far ahead.
func forEachFarAheadRace(size, n int) race {
	return race{
		n: n, want: plainEffects, ours: doseq(size),
		also:  readingFarAhead(func(opts ...cp.Option) job { return doseq(size, opts...) }),
		peers: append(rillForEach(size, farAhead), pondForEach(size, farAhead), pkgzForEach(size, farAhead/(3*size))),
	}
}

func doseq(size int, opts ...cp.Option) job {
	return effects(func(n int, effect func(int)) { cp.PDoseq(cp.NewPool(size), cpiter.Range(n), effect, opts...) })
}

func rillForEach(size int, buffers ...int) []contender {
	return viaRill(cpiter.Range, buffers, func(in rill.Stream[int]) int {
		return effects(func(_ int, effect func(int)) {
			check(rill.ForEach(in, size, func(i int) error { effect(i); return nil }))
		})(0)
	})
}

func errgroupForEach(size int) contender {
	return contender{"errgroup", effects(func(n int, effect func(int)) {
		var g errgroup.Group
		g.SetLimit(size)
		for i := range n {
			g.Go(func() error { effect(i); return nil })
		}
		check(g.Wait())
	})}
}

func concForEach(size int) contender {
	return contender{"conc pool", effects(func(n int, effect func(int)) {
		p := concpool.New().WithMaxGoroutines(size)
		for i := range n {
			p.Go(func() { effect(i) })
		}
		p.Wait()
	})}
}

func antsForEach(size int) contender {
	return contender{"ants", effects(func(n int, effect func(int)) {
		var wg sync.WaitGroup
		p := must(ants.NewPoolWithFuncGeneric(size, func(i int) { effect(i); wg.Done() }, ants.WithDisablePurge(true)))
		defer p.Release()
		wg.Add(n)
		for i := range n {
			check(p.Invoke(i))
		}
		wg.Wait()
	})}
}

func pondForEach(size, queue int) contender {
	return contender{fmt.Sprint("pond, queue ", queue), effects(func(n int, effect func(int)) {
		p := newPond(size, pond.WithQueueSize(queue))
		for i := range n {
			check(p.Go(func() { effect(i) }))
		}
		p.StopAndWait()
	})}
}

func pkgzForEach(size, batch int) contender {
	return contender{pkgzName(batch), effects(func(n int, effect func(int)) {
		feedPkgz(newPkgz(size, batch, effect), cpiter.Range(n))
	})}
}
