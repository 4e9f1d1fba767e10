package stage

import (
	"context"
	"errors"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// This file is a stage's part as the upstream of another. See driver for the rest.

// joinDownstream lets the stop reach this stage, if by is a later stage's driver.
// It returns that driver, or nil. It takes the lock.
func (s *stage) joinDownstream(by sched.Caller) *driver {
	down := driverOf(by)
	if !down.join(s) {
		down = nil
	}
	s.down.Store(down)
	if down != nil && down.stopped() {
		s.abortFromOutside(down.cause)
	}
	return down
}

// interrupt implements upstream. The caller holds a lock, perhaps this one.
func (s *stage) interrupt(cause error) { go s.abortFromOutside(cause) }

// outwait implements upstream. It takes the lock.
func (s *stage) outwait() (inside bool) {
	if !s.pool.Serial() {
		s.job.WaitUntil(func() bool {
			inside = inside || s.reader.inside
			return s.quiet()
		})
		return inside
	}
	// A serial stage's source and loop run on the very goroutine that may be stuck.
	s.job.WaitUntil(func() bool {
		inside = inside || !s.job.Idle()
		return s.job.Idle()
	})
	_, behind := s.driver.outwaitUpstreams()
	return inside || behind
}

// whyLeft returns the cause for a loop that is left early.
func (s *stage) whyLeft() error {
	if down := s.down.Load(); down != nil && down.stopped() {
		return down.cause
	}
	return errLeft
}

// warnDownstream tells the later stages why this one is about to cancel its context,
// if that is an error that they could mask. A panic reaches them whatever they do.
func (s *stage) warnDownstream(cause error) {
	if _, panicked := cause.(*fault.PanicError); !panicked && cause != errLeft { //nolint:errorlint // identity is meant
		s.setUpstreamCause(&cause)
	}
}

// recallWarning is called as the loop is left. If the next stage has not stopped by
// then, a wrapper has dealt with the error, and it explains nothing that follows.
func (s *stage) recallWarning() {
	if down := s.down.Load(); down != nil && s.halted && !down.stopped() {
		s.setUpstreamCause(nil)
	}
}

func (s *stage) setUpstreamCause(cause *error) {
	for d := s.down.Load(); d != nil; d = d.stage.down.Load() {
		d.stage.upstreamCause.Store(cause)
	}
}

// unmask returns the error to report for a task that returned err. A task may have
// been using a result, such as a response body, that died with an earlier stage's
// context; its complaint must not hide the failure behind that. It needs no lock.
func (s *stage) unmask(err error) error {
	if cause := s.upstreamCause.Load(); cause != nil && !s.keepGoing && errors.Is(err, context.Canceled) {
		return *cause
	}
	return err
}
