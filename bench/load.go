package main

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/bradenaw/juniper/iterator"

	cpiter "github.com/claypoole/claypoole/iter"
)

// A load is the work of a streaming map, in a form that every library can be given.
type load[T, R any] struct {
	source   func(n int) iter.Seq[T]
	iterator func(n int) iterator.Iterator[T] // the same items, in juniper's own type
	task     func(T) R
	fold     func(sum int, r R) int // adds a result to the checksum
}

// ints is the load that applies task to 0, 1, 2 and so on.
func ints(task func(int) int) load[int, int] {
	return load[int, int]{cpiter.Range, iterator.Counter, task, inOrder}
}

// numbered is the load whose items are item(0), item(1) and so on.
func numbered[T, R any](item func(int) T, task func(T) R, digest func(R) int) load[T, R] {
	return load[T, R]{
		source: func(n int) iter.Seq[T] {
			return func(yield func(T) bool) {
				for i := range n {
					if !yield(item(i)) {
						return
					}
				}
			}
		},
		iterator: func(n int) iterator.Iterator[T] { return iterator.Map(iterator.Counter(n), item) },
		task:     task,
		fold:     func(sum int, r R) int { return inOrder(sum, digest(r)) },
	}
}

// batched is the same work as l, with each task doing this many items.
func batched[T, R any](l load[T, R], size int) load[[]T, []R] {
	return load[[]T, []R]{
		source:   func(n int) iter.Seq[[]T] { return cpiter.Batch(l.source(n), size, 0) },
		iterator: func(n int) iterator.Iterator[[]T] { return iterator.Chunk(l.iterator(n), size) },
		task: func(batch []T) []R {
			results := make([]R, len(batch))
			for i, v := range batch {
				results[i] = l.task(v)
			}
			return results
		},
		fold: func(sum int, results []R) int {
			for _, r := range results {
				sum = l.fold(sum, r)
			}
			return sum
		},
	}
}

// A nextFunc is a function that serves as one of juniper's iterators.
type nextFunc[T any] func() (T, bool)

func (f nextFunc[T]) Next() (T, bool) { return f() }

// inOrder folds v into a checksum that depends on the order.
func inOrder(sum, v int) int { return 31*sum + v }

func (l load[T, R]) sum(results iter.Seq[R]) (sum int) {
	for r := range results {
		sum = l.fold(sum, r)
	}
	return sum
}

func (l load[T, R]) sumErr(results iter.Seq2[R, error]) (sum int) {
	for r, err := range results {
		sum = l.fold(sum, must(r, err))
	}
	return sum
}

func (l load[T, R]) plainLoop(n int) (sum int) {
	for v := range l.source(n) {
		sum = l.fold(sum, l.task(v))
	}
	return sum
}

// anyOrder is the same work, with a checksum that does not depend on the order.
func (l load[T, R]) anyOrder() load[T, R] {
	fold := l.fold
	l.fold = func(sum int, r R) int { return sum + fold(0, r) }
	return l
}

// effects turns a way to run n side effects into a job. Every 64th leaves a trace,
// since a shared counter for all would cost more than the libraries do.
func effects(run func(n int, effect func(int))) job {
	return func(n int) int {
		var sum atomic.Int64
		run(n, func(i int) {
			if i%64 == 0 {
				sum.Add(int64(i) + 1)
			}
		})
		return int(sum.Load())
	}
}

var plainEffects = effects(func(n int, effect func(int)) {
	for i := range n {
		effect(i)
	}
})

// spread returns a wrapper that shares a job's units among this many goroutines.
func spread(goroutines int) func(job) job {
	return func(j job) job {
		return func(n int) int {
			var (
				sum atomic.Int64
				wg  sync.WaitGroup
			)
			for range goroutines {
				wg.Go(func() { sum.Add(int64(j(n / goroutines))) })
			}
			wg.Wait()
			return int(sum.Load())
		}
	}
}

func add(a, b int) int { return a + b }

func count[T any](seq iter.Seq[T]) (n int) {
	for range seq {
		n++
	}
	return n
}

func total(seq iter.Seq[int]) (sum int) {
	for v := range seq {
		sum += v
	}
	return sum
}
