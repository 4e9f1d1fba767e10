package claypoole

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
)

// WithBuffer sets how far a stage reads ahead.
//
// An eager map or PDoseq has a virtual buffer of n places, n ≥ 1. A pull takes a
// place, and a finished task gives one back. The default is twice the pool's size,
// so with every task held, a pool of 3 has pulled 6 items.
//
// A lazy map has pulled k + n items, n ≥ 0, while its reader waits for result k or
// handles it. The default is the pool's size.
//
// Both defaults follow [Pool.Resize], and are 200 on an [Unlimited] pool.
func WithBuffer(n int) Option {
	fault.AtLeast("WithBuffer: the buffer", n, 0)
	return func(o *options) { o.Given, o.Buffer = o.Given|option.WithBuffer, n }
}

// WithBacklog bounds the results that an eager map keeps for its reader: the driver
// pauses while buffer + n items are pulled and not yet delivered, n ≥ 0. It holds from the
// call on, whether the map is read or not; [Unlimited] never pauses. It also bounds the
// items that [LimitBy] and [Blocking] have parked, which is why PDoseq takes it too.
//
// The default backlog holds only once the map is being read, and sizes itself. It starts
// at the buffer's size. It grows, up to 8 times that or 256 if that is more, while the
// reader keeps up with fast tasks, or waits for a slow item and the results behind it come
// to less than about 64 MiB. It shrinks, as far as 0, while buffer + backlog results would come
// to more than about 320 MiB. Sizes are estimated from the heap of the whole process, and so may
// be too high. Set a backlog if your program depends on the read-ahead.
func WithBacklog(n int) Option {
	fault.AtLeast("WithBacklog: the backlog", n, 0)
	return func(o *options) { o.Given, o.Backlog = o.Given|option.WithBacklog, n }
}

// WithBudget bounds a stage by the cost of its items, such as their size in bytes,
// limit ≥ 1. An item is charged from its admission until the loop body has handled its
// result, or in PDoseq until its task ends. In a chain, the charge ends when the next stage
// has taken the result.
//
// Items are admitted in order, while the sum stays within the limit. One that exceeds the
// limit by itself runs alone. The driver calls cost, which must not return a negative
// number, and holds at most one item that does not fit yet. An eager map that is held back
// by its budget waits for its reader.
func WithBudget[T any](limit int64, cost func(T) int64) Option {
	fault.AtLeast("WithBudget: the limit", limit, 1)
	fault.NotNil("WithBudget: the cost function", cost == nil)
	return func(o *options) { o.Given, o.Budget, o.Cost = o.Given|option.WithBudget, limit, cost }
}
