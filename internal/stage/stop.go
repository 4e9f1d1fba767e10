package stage

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
)

// errLeft is the cause that tasks and earlier stages see when the reader leaves.
var errLeft = context.Canceled

// A failure is what the reader gets in place of a clean end.
type failure struct {
	err      error // nil if there is none
	panicked *fault.PanicError
	index    int64
	cell     *cell // of a task that failed, with the value that it returned
}

// fail stops the driver, and skips the tasks that come after the failed item.
// Those before it go on, and if one of them fails too, it takes f's place.
func (s *stage) fail(f failure) {
	if s.panicked == nil {
		s.panicked = f.panicked
	}
	if s.halted || s.failure.err != nil && s.failure.index <= f.index {
		return
	}
	s.failure = f
	s.driver.stop(f.err)
	s.skipFrom(f.index)
	s.job.Notify()
}

// failureIsDue reports whether a failure has nothing but the ready cells before it.
func (s *stage) failureIsDue() bool {
	switch {
	case s.failure.err == nil:
		return false
	case s.halted:
		return true
	case s.ordered:
		return s.pending.head == nil || s.pending.head.index >= s.failure.index
	}
	return s.job.Idle()
}

// halt makes the failure final: it skips and cancels every task.
func (s *stage) halt() {
	if s.halted {
		return
	}
	s.halted = true
	s.driver.stop(s.failure.err)
	s.warnDownstream(s.failure.err)
	s.ctx.Cancel(s.failure.err)
	s.skipFrom(0)
	for s.pending.head != nil {
		if c := s.pending.pop(); c.done {
			s.discard(c)
		}
	}
	s.job.Notify()
}

// abort halts the stage and drops its results. If the stage has halted already,
// the first cause stands.
func (s *stage) abort(cause error) {
	if s.aborted.Load() {
		return
	}
	if !s.halted {
		s.failure = failure{err: cause}
		s.halt()
	}
	if s.timing == relayed {
		s.startRelay()
		return // its reader passes on what was pulled, so that it is not lost
	}
	s.aborted.Store(true)
	for c := s.ready.pop(); c != nil; c = s.ready.pop() {
		s.discard(c)
	}
	s.review()
}

// Abort implements sched.Work.
func (s *stage) Abort(cause error) {
	s.poll()
	s.abort(cause)
}

// poll aborts the stage if the caller's context has ended. ParentEnded would do
// so soon, but nothing may start or be delivered meanwhile.
func (s *stage) poll() {
	if s.ctx.Mortal() {
		s.pollContext()
	}
}

func (s *stage) pollContext() {
	if cause := s.ctx.ParentCause(); cause != nil {
		s.abort(cause)
	}
}

// ParentEnded implements taskctx.Owner. It takes the lock.
func (s *stage) ParentEnded() { s.abortFromOutside(s.ctx.ParentCause()) }

func (s *stage) abortFromOutside(cause error) {
	s.pool.Lock()
	defer s.pool.Unlock()
	s.Abort(cause)
}

// skipFrom skips the waiting tasks from this index on.
func (s *stage) skipFrom(index int64) {
	n := s.waiting.removeFrom(index, s.skip)
	s.unfinished -= int64(n)
	s.job.Skip(n)
	s.job.Reorder(s.waiting.firstRank())
}
