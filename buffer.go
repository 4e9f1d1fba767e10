package claypoole

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/stage"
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
	return func(o *stage.Options) { o.Buffer = n }
}

// WithBacklog bounds the results that an eager map keeps for its reader: the driver
// pauses while buffer + n items are pulled and not yet delivered, n ≥ 0.
//
// The default is 8 times the buffer, and at least 256. It holds only once the loop
// has begun, so a map that nobody reads runs to its end. A backlog set here holds
// from the call on; [Unlimited] never pauses.
func WithBacklog(n int) Option {
	fault.AtLeast("WithBacklog: the backlog", n, 0)
	return func(o *stage.Options) { o.Backlog = n }
}
