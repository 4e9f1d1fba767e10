// Package fault holds the errors that the library reports, and the checks that
// it makes of its arguments.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// The root package exports and documents these.
var (
	ErrPoolStopped  = errors.New("claypoole: pool is stopped")
	ErrQueueFull    = errors.New("claypoole: queue is full")
	ErrGroupStopped = errors.New("claypoole: group is stopped")
	ErrGoexit       = errors.New("claypoole: runtime.Goexit was called")
)

// ItemError is the error of one item of a stage that goes on after errors.
type ItemError struct {
	Index int   // the item's place in the source, counting from 0
	Err   error // what its task returned
}

func (e *ItemError) Error() string { return fmt.Sprintf("item %d: %v", e.Index, e.Err) }

// Unwrap returns Err.
func (e *ItemError) Unwrap() error { return e.Err }

// PanicError is a panic on its way from one goroutine to another.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine that panicked
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("claypoole: panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A Handler is told of each panic as it happens.
type Handler func(*PanicError)

// Log is the default Handler.
func Log(p *PanicError) {
	slog.Error("claypoole: panic", "value", p.Value, "stack", string(p.Stack))
}

// Catch deals with user code that did not return. It must be called from a
// deferred function, with the result of recover: nil means runtime.Goexit.
// It tells h of the panic, unless a handler has seen it already, and then
// calls settle, whatever becomes of h.
func (h Handler) Catch(recovered any, settle func(*PanicError)) {
	if p, ok := recovered.(*PanicError); ok && p != nil {
		settle(p)
		return
	}
	if recovered == nil {
		recovered = ErrGoexit
	}
	p := &PanicError{Value: recovered, Stack: debug.Stack()}
	defer func() {
		if r := recover(); r != nil {
			Log(&PanicError{Value: r, Stack: debug.Stack()})
		}
		settle(p)
	}()
	h(p)
}

// Guard calls f. If f panics or exits its goroutine, Guard passes that to Catch.
func (h Handler) Guard(f func(), settle func(*PanicError)) {
	returned := false
	defer func() {
		if !returned {
			h.Catch(recover(), settle)
		}
	}()
	f()
	returned = true
}
