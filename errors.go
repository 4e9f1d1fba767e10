package claypoole

import (
	"errors"
	"fmt"

	"github.com/claypoole/claypoole/internal/fault"
)

// Test for these with errors.Is.
var (
	// ErrPoolStopped is a stopped pool's refusal of new work. The error of work that
	// an abort cut short matches it too.
	ErrPoolStopped = errPoolStopped
	// ErrQueueFull is the Try forms' refusal when the queue has no room.
	ErrQueueFull = errQueueFull
	// ErrGroupStopped is the error of a group that was ended by its Stop method.
	ErrGroupStopped = errors.New("claypoole: group is stopped")
	// ErrGoexit is the Value of the PanicError for code that called runtime.Goexit.
	ErrGoexit = errors.New("claypoole: runtime.Goexit was called")
)

var errPoolStopped, errQueueFull = fault.ErrPoolStopped, fault.ErrQueueFull

// An ItemError is a task's error under [ContinueOnError], and what [OnError] is given.
type ItemError struct {
	Index int   // the item's place in the source, counting from 0
	Err   error // what its task returned
}

func init() {
	fault.IsItemError = func(err error) bool {
		_, ok := errors.AsType[*ItemError](err)
		return ok
	}
}

func (e *ItemError) Error() string { return fmt.Sprintf("item %d: %v", e.Index, e.Err) }

// Unwrap returns Err.
func (e *ItemError) Unwrap() error { return e.Err }
