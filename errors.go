package claypoole

import "github.com/claypoole/claypoole/internal/fault"

// Test for these with errors.Is.
var (
	// ErrPoolStopped is a stopped pool's refusal of new work. The error of work that
	// an abort cut short matches it too.
	ErrPoolStopped = fault.ErrPoolStopped
	// ErrQueueFull is the Try forms' refusal when the queue has no room.
	ErrQueueFull = fault.ErrQueueFull
	// ErrGroupStopped is the error of a group that was ended by its Stop method.
	ErrGroupStopped = fault.ErrGroupStopped
	// ErrGoexit is the Value of the PanicError for code that called runtime.Goexit.
	ErrGoexit = fault.ErrGoexit
)

// A PanicError is a panic in a task, a source or an option's function. The pool's
// panic handler gets it at once, and it is raised again in whoever reads or waits.
// It is wrapped and handled once, however many stages it crosses.
//
//	type PanicError struct {
//		Value any    // what was passed to panic
//		Stack []byte // the stack of the goroutine that panicked
//	}
//
// Its Error method prints both. Unwrap returns Value if that is an error.
type PanicError = fault.PanicError

// An ItemError is a task's error under [ContinueOnError]. It unwraps to Err.
//
//	type ItemError struct {
//		Index int   // the item's place in the source, counting from 0
//		Err   error // what the task returned
//	}
type ItemError = fault.ItemError
