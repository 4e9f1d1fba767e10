package claypoole

import (
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
)

// An Option adjusts one call. Of two that set the same thing, the later wins.
// The call panics if it cannot honour an option, or if the option's function has
// another item type.
type Option func(*options)

type options = option.Set

// WithSourceWait sets how long a stage that has stopped waits for a source that is
// blocked in its own code, which Go cannot interrupt. A negative d waits for ever. The
// default is 5 seconds, after which a warning is logged. A source made with Generate, in
// this module's iter package, gets a context that ends at the stop, so it can return at once.
//
// After that time the loop ends without the source. If the source later gives an item,
// that item is skipped and the source is told to stop. A source that has been told is
// waited for without limit, as are earlier stages of the chain.
func WithSourceWait(d time.Duration) Option {
	return func(o *options) { o.Given, o.SourceWait = o.Given|option.WithSourceWait, d }
}

// ContinueOnError makes an Err form give each error in its item's place and go on.
// A task's error comes as an [*ItemError], beside the value that the task returned.
// Errors of the source, and a cancellation, come as they are. A cancellation or a
// panic still ends the stage.
//
// [PDoseqErr] and the slice forms then return the first 100 errors, a count of the rest,
// and whatever ended them, joined.
func ContinueOnError() Option {
	wrap := func(index int, err error) error { return &ItemError{Index: index, Err: err} }
	return func(o *options) { o.Given, o.WrapError = o.Given|option.ContinueOnError, wrap }
}

// OnError has f called with each task's error and its item, one call at a time: the place
// to write a dead letter. If f returns nil the item is dealt with. It gives no result, and
// the work goes on. Otherwise what f returns is the task's error.
//
// Errors of the source, panics, and the errors of tasks that a stop has cancelled do not
// go to f. It runs as a part of the task, which keeps its key and its slot meanwhile, even
// in [Blocking]. So a slow f holds the stage back.
func OnError[T any](f func(item T, err *ItemError) error) Option {
	fault.NotNil("OnError: the function", f == nil)
	onError := func(item T, index int, err error) error { return f(item, &ItemError{Index: index, Err: err}) }
	return func(o *options) { o.Given, o.OnError = o.Given|option.OnError, onError }
}

// OnSkip has f called with each item that was pulled but never ran, because the
// stage ended early: the place to hand a message back to its queue. The forms over
// pairs do not take it. An item whose task started and was then cancelled does not go to f.
//
// A stage makes its OnSkip and [OnDiscard] calls one at a time, and before its loop
// is over, but for the late item of a stuck source (see [WithSourceWait]).
func OnSkip[T any](f func(T)) Option {
	fault.NotNil("OnSkip: the function", f == nil)
	return func(o *options) { o.Given, o.OnSkip = o.Given|option.OnSkip, f }
}

// OnDiscard has f called with each successful result that was never delivered,
// because the map ended early: the place to close a response body. See [OnSkip].
func OnDiscard[R any](f func(R)) Option {
	fault.NotNil("OnDiscard: the function", f == nil)
	return func(o *options) { o.Given, o.OnDiscard = o.Given|option.OnDiscard, f }
}
