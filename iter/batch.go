package iter

import (
	"iter"
	"time"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/wake"
)

// Batch gives the items of seq in new slices of size items, size ≥ 1, and the rest
// at the end. No batch is empty. If the stage that reads it stops, the partial batch goes
// to that stage's OnSkip.
//
// If maxWait is above 0, a partial batch is also given once maxWait has passed since its
// first item, even while seq is blocked. Directly over [FromChan] or a map, the batch takes
// no item while the loop body runs. Any other seq runs on a goroutine of its own, and the
// pull that the timer overtakes goes on. If the loop is left on that batch, the item goes to
// a [cp.OnSkip] given here, or else to that of the stage that reads the batches. The other option is [cp.WithSourceWait].
func Batch[T any](seq iter.Seq[T], size int, maxWait time.Duration, opts ...cp.Option) iter.Seq[[]T] {
	return chain.Plain(batchBySize(from(seq), size, maxWait, opts))
}

// BatchErr is [Batch] for a sequence that can fail. Before each error it gives the
// partial batch.
func BatchErr[T any](seq iter.Seq2[T, error], size int, maxWait time.Duration, opts ...cp.Option) iter.Seq2[[]T, error] {
	return chain.Fallible(batchBySize(fromErr(seq), size, maxWait, opts))
}

// BatchBy is [Batch] by cost, such as bytes: the costs in a batch sum to at most limit,
// limit ≥ 1. An item that exceeds the limit by itself goes alone. No cost may be negative.
//
// The item that does not fit is held while the batch before it is handled. If the loop is
// left on that batch, the item goes to the OnSkip of the stage that reads the batches, or
// else to a [cp.OnSkip] given here.
func BatchBy[T any](seq iter.Seq[T], limit int64, cost func(T) int64, maxWait time.Duration, opts ...cp.Option) iter.Seq[[]T] {
	return chain.Plain(batchByCost(from(seq), limit, cost, maxWait, opts))
}

// BatchByErr is [BatchBy] for a sequence that can fail; see [BatchErr].
func BatchByErr[T any](seq iter.Seq2[T, error], limit int64, cost func(T) int64, maxWait time.Duration,
	opts ...cp.Option,
) iter.Seq2[[]T, error] {
	return chain.Fallible(batchByCost(fromErr(seq), limit, cost, maxWait, opts))
}

func batchBySize[T any](s chain.Seq[T], size int, maxWait time.Duration, opts []cp.Option) chain.Seq[[]T] {
	fault.AtLeast("the batch size", size, 1)
	return batches(s, int64(size), nil, maxWait, opts)
}

func batchByCost[T any](s chain.Seq[T], limit int64, cost func(T) int64, maxWait time.Duration, opts []cp.Option) chain.Seq[[]T] {
	fault.AtLeast("the limit", limit, 1)
	fault.NotNil("the function cost", cost == nil)
	return batches(s, limit, cost, maxWait, opts)
}

func batches[T any](s chain.Seq[T], limit int64, cost func(T) int64, maxWait time.Duration, opts []cp.Option) chain.Seq[[]T] {
	if maxWait < 0 {
		fault.Misuse("maxWait is %v, and must not be negative", maxWait)
	}
	o := gather[T](opts)
	return chain.Seq[[]T]{Traits: s.Traits, Loop: func(stop *chain.Stop, yield func([]T, error) bool, skipBatch func([]T)) {
		b := &batcher[T]{limit: limit, cost: cost, maxWait: maxWait, stop: stop, yield: yield}
		if skipBatch != nil {
			b.skip = func(v T) { skipBatch([]T{v}) }
		}
		skip := o.skipper(b.skip)
		if b.skip == nil {
			b.skip = skip
		}
		defer b.skipHeld()
		if maxWait == 0 {
			s.Run(stop, b.add, skip)
			b.flush()
		} else {
			b.runTimed(s.Cursor(stop, true, chain.WaitLimitOf(&o.Set, stop), skip))
		}
	}}
}

// A batcher is one loop over batches.
type batcher[T any] struct {
	limit   int64
	cost    func(T) int64 // nil if each item costs 1
	maxWait time.Duration
	stop    *chain.Stop
	yield   func([]T, error) bool
	skip    func(T) // for what it holds when the loop is left; may be nil

	batch   []T
	sum     int64
	last    int // the length of the batch before
	refused bool
	timer   *time.Timer
	expired chan struct{} // closed by the timer; nil while there is no batch
}

func (b *batcher[T]) runTimed(items chain.Cursor[T]) {
	chain.Use(items, func() {
		for wanted := true; wanted; {
			if wake.Received(b.expired) {
				wanted = b.flush()
			} else if v, status, err := items.Next(b.expired); status == chain.Item {
				wanted = b.add(v, err)
			} else {
				wanted = b.flush() && status != chain.End
			}
		}
	})
}

func (b *batcher[T]) add(v T, err error) bool {
	if err != nil {
		defer b.stop.Hold(err)()
		b.refused = !b.flush() || !b.yield(nil, err)
		return !b.refused
	}
	cost := b.costOf(v)
	var full []T
	if cost > b.limit-b.sum {
		full = b.take()
	}
	if b.batch == nil {
		b.begin(max(b.last, 8))
	}
	b.batch, b.sum = append(b.batch, v), b.sum+cost
	return b.give(full) && (b.sum < b.limit || b.flush())
}

func (b *batcher[T]) costOf(v T) int64 {
	if b.cost == nil {
		return 1
	}
	b.stop.Enter()
	defer b.stop.Leave()
	cost := b.cost(v)
	fault.AtLeast("the cost of an item", cost, 0)
	return cost
}

// begin starts a batch. It expects to be like the last, as the limit may be far more than
// ever comes.
func (b *batcher[T]) begin(expected int) {
	b.batch = make([]T, 0, min(b.limit, int64(expected)))
	if b.maxWait > 0 {
		expired := make(chan struct{})
		b.expired, b.timer = expired, time.AfterFunc(b.maxWait, func() { close(expired) })
	}
}

func (b *batcher[T]) take() (batch []T) {
	if b.timer != nil {
		b.timer.Stop()
	}
	batch, b.batch, b.sum, b.last, b.timer, b.expired = b.batch, nil, 0, len(b.batch), nil, nil
	return batch
}

// give reports whether the loop goes on.
func (b *batcher[T]) give(batch []T) bool {
	b.refused = b.refused || len(batch) > 0 && !b.yield(batch, nil)
	return !b.refused
}

func (b *batcher[T]) flush() bool { return !b.refused && b.give(b.take()) }

// skipHeld deals with the items that a break or a panic has left in the batch.
func (b *batcher[T]) skipHeld() {
	for _, v := range b.take() {
		if b.skip != nil {
			b.skip(v)
		}
	}
}
