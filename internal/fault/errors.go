// Package fault holds the errors that the library reports, and the checks that
// it makes of its arguments.
package fault

import "errors"

// The root package exports and documents these.
var (
	ErrPoolStopped = errors.New("claypoole: pool is stopped")
	ErrQueueFull   = errors.New("claypoole: queue is full")
)

// IsItemError reports whether err is the root package's *ItemError. That package sets it.
var IsItemError func(err error) bool

// Both returns an error that matches the cause of a cancellation, and the failure
// that it would otherwise hide. The failure may be nil.
func Both(cause, failure error) error {
	switch {
	case failure == nil || errors.Is(cause, failure):
		return cause
	case errors.Is(failure, cause):
		return failure
	}
	return errors.Join(cause, failure)
}

// Raise is how a form with no error result reports err, if there is one.
func Raise(err error) {
	if err != nil {
		panic(err)
	}
}
