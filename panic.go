package claypoole

import (
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/claypoole/claypoole/internal/fault"
)

// A PanicError is a panic in a task, a source or an option's function. The pool's
// panic handler gets it at once, and it is raised again in whoever reads or waits.
// It is wrapped and handled once, however many stages it crosses.
type PanicError struct {
	// Value is what was passed to panic, or ErrGoexit.
	Value any
	// Stack is the stack of the goroutine that panicked.
	Stack []byte
}

// Error prints the value and the stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("claypoole: panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// WithPanicHandler has h called with each panic as it happens, on the goroutine
// that panicked, so calls may overlap. The default logs with log/slog. The panic is
// still raised in whoever reads or waits. A panic in h itself is only logged.
func WithPanicHandler(h func(*PanicError)) PoolOption {
	fault.NotNil("WithPanicHandler: the handler function", h == nil)
	return func(c *poolConfig) { c.OnPanic = panicHandler(h).catch }
}

type panicHandler func(*PanicError)

var logPanics = panicHandler(logPanic).catch

func logPanic(p *PanicError) {
	slog.Error("claypoole: panic", "value", p.Value, "stack", string(p.Stack))
}

// catch tells h of a panic, unless a handler has seen it, and then calls settle.
func (h panicHandler) catch(recovered any, settle func(error)) {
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
			logPanic(&PanicError{Value: r, Stack: debug.Stack()})
		}
		settle(p)
	}()
	h(p)
}
