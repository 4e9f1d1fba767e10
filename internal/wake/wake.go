// Package wake has the channel operations by which one goroutine wakes another.
package wake

// Received reports whether it could receive from ch without waiting.
func Received(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// A Bell wakes one goroutine, which may not be waiting yet.
type Bell chan struct{}

// NewBell returns a bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Await waits for the bell or for interrupt, which may be nil, and reports whether it was the bell.
func (b Bell) Await(interrupt <-chan struct{}) bool {
	if interrupt == nil {
		<-b
		return true
	}
	select {
	case <-b:
		return true
	case <-interrupt:
		return false
	}
}

// Closed is a channel that is closed.
var Closed = func() <-chan struct{} {
	ch := make(chan struct{})
	close(ch)
	return ch
}()
