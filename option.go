package claypoole

import (
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/stage"
)

// An Option adjusts one stage. Of two that set the same thing, the later wins.
// A stage panics at its call if it cannot honour an option, or if the option's
// function has another item type.
type Option func(*stage.Options)

// WithSourceWait sets how long a stage that has stopped waits for a source that is
// blocked in its own code, such as a read of standard input. The default is 250 ms;
// a negative d waits for ever.
//
// After that the loop ends without the source. If it later gives an item, that item
// is skipped and the source is told to stop. A source that has been told is waited
// for without limit, as are earlier stages of the chain.
func WithSourceWait(d time.Duration) Option {
	return func(o *stage.Options) { o.SourceWait = d }
}

// ContinueOnError makes an Err form give each error in its item's place and go on.
// A task's error comes as an [*ItemError], beside the value that the task returned.
// Errors of the source, and a cancellation, come as they are. A cancellation or a
// panic still ends the stage.
//
// [PDoseqErr] then returns the first 100 errors, a count of the rest, and whatever
// ended it, joined.
func ContinueOnError() Option {
	return func(o *stage.Options) { o.ContinueOnError = true }
}

// OnSkip has f called with each item that was pulled but never ran, because the
// stage ended early: the place to hand a message back to its queue. The forms over
// pairs do not take it.
//
// A stage makes its OnSkip and [OnDiscard] calls one at a time, and before its loop
// is over, but for the late item of a stuck source (see [WithSourceWait]).
func OnSkip[T any](f func(T)) Option {
	fault.NotNil("OnSkip: the function", f == nil)
	return func(o *stage.Options) { o.OnSkip = f }
}

// OnDiscard has f called with each successful result that was never delivered,
// because the map ended early: the place to close a response body. See [OnSkip].
func OnDiscard[R any](f func(R)) Option {
	fault.NotNil("OnDiscard: the function", f == nil)
	return func(o *stage.Options) { o.OnDiscard = f }
}
