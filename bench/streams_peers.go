package main

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/bradenaw/juniper/iterator"
	"github.com/bradenaw/juniper/parallel"
	junistream "github.com/bradenaw/juniper/stream"
	"github.com/destel/rill"
	pkgz "github.com/go-pkgz/pool"
	concstream "github.com/sourcegraph/conc/stream"
)

// farAhead is the most items that a peer is set to read ahead.
const farAhead = 1024

// viaRill returns a contender for each size of rill's input channel. The size 0 stands
// for its own FromSeq.
func viaRill[T any](source func(int) iter.Seq[T], buffers []int, run func(in rill.Stream[T]) int) (peers []contender) {
	for _, buffer := range buffers {
		peers = append(peers, contender{fmt.Sprint("rill, input buffer ", buffer), func(n int) int {
			if buffer == 0 {
				return run(rill.FromSeq(source(n), nil))
			}
			in := make(chan rill.Try[T], min(n, buffer))
			fill := func() {
				defer close(in)
				for v := range source(n) {
					in <- rill.Try[T]{Value: v}
				}
			}
			if n <= buffer {
				fill() // rill's FromSlice, too, starts no goroutine for an input that fits
			} else {
				go fill()
			}
			return run(in)
		}})
	}
	return peers
}

func (l load[T, R]) sumStream(results rill.Stream[R]) (sum int) {
	for r := range results {
		sum = l.fold(sum, must(r.Value, r.Error))
	}
	return sum
}

func (l load[T, R]) sumIterator(results iterator.Iterator[R]) (sum int) {
	for r, ok := results.Next(); ok; r, ok = results.Next() {
		sum = l.fold(sum, r)
	}
	return sum
}

// orderedPeers returns every streaming map that keeps the order.
func (l load[T, R]) orderedPeers(size int) []contender {
	return append(l.rillMaps(rill.OrderedMap, size, 0, farAhead),
		l.concStream(size),
		l.juniperIterator(size, 2*size),
		l.juniperIterator(size, farAhead),
		l.juniperStream(size, farAhead),
	)
}

func (l load[T, R]) unorderedPeers(size int) []contender {
	return append(l.rillMaps(rill.Map, size, 0, size-1, farAhead), l.pkgzMap(size, 0, size))
}

type rillMap[T, R any] func(rill.Stream[T], int, func(T) (R, error)) rill.Stream[R]

func (l load[T, R]) rillMaps(apply rillMap[T, R], size int, buffers ...int) []contender {
	task := withError(l.task)
	return viaRill(l.source, buffers, func(in rill.Stream[T]) int { return l.sumStream(apply(in, size, task)) })
}

func (l load[T, R]) concStream(size int) contender {
	return contender{"conc stream", func(n int) (sum int) {
		s := concstream.New().WithMaxGoroutines(size)
		for v := range l.source(n) {
			s.Go(func() concstream.Callback {
				r := l.task(v)
				return func() { sum = l.fold(sum, r) }
			})
		}
		s.Wait()
		return sum
	}}
}

func (l load[T, R]) juniperIterator(size, buffer int) contender {
	return contender{fmt.Sprint("juniper, buffer ", buffer), func(n int) int {
		return l.sumIterator(parallel.MapIterator(l.iterator(n), size, buffer, l.task))
	}}
}

// juniperStream differs from juniperIterator in that its workers do not wait for the
// reader. It fills a channel with its buffer's places, so a short input gets no more.
func (l load[T, R]) juniperStream(size, buffer int) contender {
	ctx, task := context.Background(), withContext(l.task)
	return contender{fmt.Sprint("juniper MapStream, buffer ", buffer), func(n int) (sum int) {
		results := parallel.MapStream(ctx, junistream.FromIterator(l.iterator(n)), size, min(n, buffer), task)
		defer results.Close()
		for {
			r, err := results.Next(ctx)
			if errors.Is(err, junistream.End) {
				return sum
			}
			sum = l.fold(sum, must(r, err))
		}
	}}
}

// pkgzMap sends the results of go-pkgz/pool's workers down a channel with this buffer.
// The library's own Collector is such a channel, with a select around each use.
func (l load[T, R]) pkgzMap(size, batch, buffer int) contender {
	return contender{pkgzName(batch), func(n int) (sum int) {
		results := make(chan R, min(n, buffer))
		p := newPkgz(size, batch, func(v T) { results <- l.task(v) })
		go func() {
			defer close(results)
			feedPkgz(p, l.source(n))
		}()
		for r := range results {
			sum = l.fold(sum, r)
		}
		return sum
	}}
}

func pkgzName(batch int) string {
	if batch == 0 {
		return "go-pkgz/pool, no batches"
	}
	return fmt.Sprint("go-pkgz/pool, batches of ", batch)
}

// newPkgz returns a pool that reads up to 2 × size items ahead, or 3 × size batches:
// for each worker one is being filled, one is in the channel and one is being run.
func newPkgz[T any](size, batch int, body func(T)) *pkgz.WorkerGroup[T] {
	worker := pkgz.WorkerFunc[T](func(_ context.Context, v T) error { body(v); return nil })
	return pkgz.New(size, worker).WithBatchSize(batch).WithWorkerChanSize(size - 1)
}

// feedPkgz runs the items through the pool, which cannot be used again.
func feedPkgz[T any](p *pkgz.WorkerGroup[T], items iter.Seq[T]) {
	ctx := context.Background()
	check(p.Go(ctx))
	for v := range items {
		p.Submit(v)
	}
	check(p.Close(ctx))
}
