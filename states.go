package claypoole

import (
	"context"
	"errors"
	"sync"

	"github.com/claypoole/claypoole/internal/fault"
)

var errStatesClosed = errors.New("claypoole: States is closed")

// States lends values that are costly to make and unsafe to share, such as connections or
// encoders, to one user at a time. It never has more than the peak of concurrent users.
// Its methods may be called from any goroutine.
type States[S any] struct {
	open  func(context.Context) (S, error)
	close func(S) error

	// Each value is idle, in one Use, or closed. Nothing is lent once closed is set.
	mu      sync.Mutex
	idle    []S
	closed  bool
	errs    []error        // of closing
	users   sync.WaitGroup // raised under the lock
	closing sync.WaitGroup // the first Close
}

// NewStates returns a States with no value yet. open gets the context of the Use that needs a
// value, which must not depend on that context once it is open.
func NewStates[S any](open func(context.Context) (S, error), close func(S) error) *States[S] { //nolint:revive // The name says what it does.
	fault.NotNil("the function open", open == nil)
	fault.NotNil("the function close", close == nil)
	return &States[S]{open: open, close: close}
}

// Use calls f with an idle value, or else with a newly opened one, and returns the error of
// f or of open. A value whose user panicked is closed, not reused. Use fails without calling
// f if ctx has ended, or once Close has been called.
func (s *States[S]) Use(ctx context.Context, f func(S) error) (err error) {
	fault.NotNil("ctx (the context)", ctx == nil)
	fault.NotNil("the function f", f == nil)
	if err = context.Cause(ctx); err != nil {
		return err
	}
	value, found, err := s.borrow()
	if err != nil {
		return err
	}
	defer s.users.Done()
	if !found {
		if value, err = s.open(ctx); err != nil {
			return err
		}
	}
	returned := false
	defer func() {
		if !returned {
			s.closeValue(value)
		}
	}()
	err, returned = f(value), true
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, value)
	return err
}

func (s *States[S]) borrow() (value S, found bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return value, false, errStatesClosed
	}
	s.users.Add(1)
	last := len(s.idle) - 1
	if last < 0 {
		return value, false, nil
	}
	value, s.idle[last] = s.idle[last], value
	s.idle = s.idle[:last]
	return value, true, nil
}

func (s *States[S]) closeValue(value S) {
	if err := s.close(value); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.errs = append(s.errs, err)
	}
}

// Close waits for the users, closes every value once, and returns the errors of closing,
// joined. A later call returns the same.
func (s *States[S]) Close() error {
	s.mu.Lock()
	first := !s.closed
	s.closed = true
	if first {
		s.closing.Add(1)
	}
	s.mu.Unlock()
	if first {
		s.closeAll()
	}
	s.closing.Wait()
	return errors.Join(s.errs...)
}

func (s *States[S]) closeAll() {
	defer s.closing.Done()
	s.users.Wait()
	for _, value := range s.idle {
		defer s.closeValue(value) // so that a panic spares the rest
	}
	s.idle = nil
}
