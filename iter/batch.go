package iter

import (
	"iter"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/stage"
)

// Batch gives the items of seq in new slices of size items, size ≥ 1, and the rest
// at the end. No batch is empty. If a later stage stops, it is given the partial
// batch, for its OnSkip.
//
// If maxWait is above 0, a partial batch is also given once maxWait has passed since
// its first item, even while seq is blocked. seq then runs on a goroutine of its
// own, and only while a batch is being filled. But the pull that a timeout overtakes
// goes on, and its item is lost if the loop is left on that batch.
func Batch[T any](seq iter.Seq[T], size int, maxWait time.Duration) iter.Seq[[]T] {
	return infallible(batches(fallible(seq), size, maxWait, false))
}

// BatchErr is [Batch] for a sequence that can fail. Before each error it gives the
// partial batch.
func BatchErr[T any](seq iter.Seq2[T, error], size int, maxWait time.Duration) iter.Seq2[[]T, error] {
	checkSource(seq == nil)
	return batches(seq, size, maxWait, true)
}

func batches[T any](seq iter.Seq2[T, error], size int, maxWait time.Duration, canFail bool) iter.Seq2[[]T, error] {
	fault.AtLeast("the batch size", size, 1)
	if maxWait < 0 {
		fault.Misuse("maxWait is %v, and must not be negative", maxWait)
	}
	return func(yield func([]T, error) bool) {
		b := &batcher[T]{size: size, yield: yield}
		if maxWait == 0 {
			b.count(seq)
			return
		}
		var onStop func(error)
		if canFail {
			onStop = func(cause error) { b.flush(cause) }
		}
		stage.WithRelay(seq, func(r *stage.Relay[T]) bool { return b.time(r, maxWait) }, onStop)
	}
}

// A batcher is one loop over batches.
type batcher[T any] struct {
	size  int
	yield func([]T, error) bool
	batch []T
	last  int // the length of the batch before
}

// room returns the batch to append to. A new one expects to be like the last, as
// size may be far more than ever comes.
func (b *batcher[T]) room() []T {
	if b.batch == nil {
		b.batch = make([]T, 0, min(b.size, max(b.last, 8)))
	}
	return b.batch
}

// flush gives the batch, if it has items, and then err, if it is one.
func (b *batcher[T]) flush(err error) bool {
	if batch := b.batch; len(batch) > 0 {
		if b.batch, b.last = nil, len(batch); !b.yield(batch, nil) {
			return false
		}
	}
	return err == nil || b.yield(nil, err)
}

// count makes batches by size alone.
func (b *batcher[T]) count(seq iter.Seq2[T, error]) {
	defer func() {
		if len(b.batch) > 0 {
			stage.IfUnwinding(func() { b.flush(nil) })
		}
	}()
	for v, err := range seq {
		if err == nil {
			b.batch = append(b.room(), v)
		}
		if (err != nil || len(b.batch) == b.size) && !b.flush(err) {
			return
		}
	}
	b.flush(nil)
}

// time makes batches by size and age, and reports whether it came to the end.
func (b *batcher[T]) time(r *stage.Relay[T], maxWait time.Duration) bool {
	for more := true; more; {
		var err error
		if b.batch, more, err = r.Gather(b.room(), b.size, maxWait); !b.flush(err) {
			return false
		}
	}
	return true
}
