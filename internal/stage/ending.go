package stage

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// An ending is how a stage stops early. There are two ways, and the second may follow the first.
//
// A failure of a task or of the source sets the cutoff. The reader still gets the results
// before it, and then the failure. An earlier failure replaces a later one.
//
// A halt comes from outside: a cancellation, an abort, or the end of the loop. Nothing more
// is wanted.
type ending[R any] struct {
	cutoff    int64
	cause     error     // of the first cut
	failure   result[R] // until the reader takes it
	haltCause error
	panicked  error // the first panic, wherever it was

	// What must be done outside the lock is noted here, and done by tidy.
	toCancel   []cancellation
	stopSource bool
	untidy     bool
	closed     bool
	tidying    int32 // goroutines that are at it
}

type cancellation struct {
	ctx   *taskctx.Context
	cause error
}

// failTask records the failure of a task. Only an ordered stage finishes the earlier items.
func (s *stage[T, R]) failTask(index int64, failure result[R]) {
	if s.Form != Ordered {
		s.failAt(index, 0, failure)
		return
	}
	if index < s.cutoff {
		s.placeFor(index).ctx = nil // its value comes with the error, so the cut must spare its context
	}
	s.failAt(index, index, failure)
}

// failAt records the failure of the item at index, unless that is no longer wanted.
func (s *stage[T, R]) failAt(index, cutoff int64, failure result[R]) {
	if failure.state == panicked {
		s.panicked = cmp.Or(s.panicked, failure.err)
	}
	if index < s.cutoff {
		s.failure = failure
		s.cut(cutoff, failure.err)
	}
}

// Abort implements slots.Work. It halts the stage.
func (s *stage[T, R]) Abort(cause error) {
	s.lock()
	defer s.unlock()
	s.halt(cause)
}

func (s *stage[T, R]) halt(cause error) {
	if s.halted.Load() {
		return
	}
	s.haltCause = cause
	s.halted.Store(true)
	s.cut(0, cause)
	for s.results.Len() > 0 {
		r := s.results.Pop()
		s.discard(&r, cause)
	}
}

// cut gives up on the items from cutoff on.
func (s *stage[T, R]) cut(cutoff int64, cause error) {
	s.stopSource = s.stopSource || s.cutoff == noCutoff
	s.cutoff, s.cause, s.untidy = cutoff, cmp.Or(s.cause, cause), true

	kept := s.waiting.Len()
	for kept > 0 && s.waiting.At(kept-1).index >= cutoff {
		kept--
	}
	for i := kept; i < s.waiting.Len(); i++ {
		s.skipAdmitted(*s.waiting.At(i))
	}
	s.waiting.Truncate(kept)
	if s.gate != nil {
		s.cutGate()
	}
	if s.Form == Ordered && cutoff >= s.firstResult {
		kept = int(cutoff - s.firstResult)
		for i := kept; i < s.results.Len(); i++ {
			if s.results.At(i).state == ready {
				s.gauges.countStored(-1)
			}
			s.discard(s.results.At(i), cause)
		}
		s.results.Truncate(kept)
	}
	if cutoff == 0 {
		s.fences = fences{}
		for i, seat := range s.seats.all {
			if seat.ctx != nil {
				s.toCancel = append(s.toCancel, cancellation{seat.ctx, cause})
				s.seats.all[i].ctx = nil // or a later cut could overtake this one, with another cause
			}
		}
	}
}

func (s *stage[T, R]) skipAdmitted(it item[T]) {
	s.unfinished--
	s.counts.Canceled++
	s.skip(it.value)
}

// finishLate deals with a task that was past the cutoff when it finished.
func (s *stage[T, R]) finishLate(r *result[R]) {
	if r.err != nil && s.tally != nil {
		s.tally.AddLate(r.err)
	}
	s.discard(r, s.cause)
}

// discard deals with a result that will never be delivered.
func (s *stage[T, R]) discard(r *result[R], cause error) {
	if r.ctx != nil && s.Form != Effects {
		s.toCancel, s.untidy = append(s.toCancel, cancellation{r.ctx, cause}), true
	}
	s.reportDiscard(r)
}

// endIsDue reports whether the reader, who has no result to take, has had all that it will get.
func (s *stage[T, R]) endIsDue() bool {
	switch {
	case s.Form == Effects || s.cutoff == noCutoff:
		return s.isOver() && s.results.Len() == 0
	case s.Form == Ordered:
		return s.results.Len() == 0
	}
	return s.cutoff == 0 || s.unfinished == 0
}

// isOver reports whether nothing of the stage is at work.
func (s *stage[T, R]) isOver() bool { return s.closed && s.isQuiet() }

func (s *stage[T, R]) isClosable() bool { return !s.closed && s.isQuiet() }

func (s *stage[T, R]) isQuiet() bool {
	return s.driver == gone && s.unfinished == 0 && s.tidying == 0 && !s.untidy && s.hooks.isIdle()
}

// stopUpstream carries a halt to the head of the chain, or waits for whoever does. It returns the error
// that the halt has kept from the reader, in this stage or in one before it. It is called without the lock.
func (s *stage[T, R]) stopUpstream() (undelivered error) {
	s.lock()
	failure, cause := s.failure, s.cause
	s.mu.Unlock()
	s.sourceStop.Fire(cause) // which waits for whoever else is firing it
	if failure.state == ready {
		return failure.err
	}
	return s.sourceStop.Blamed()
}

// tidy does what cannot be done under the lock, which it releases meanwhile.
func (s *stage[T, R]) tidy() {
	for {
		s.untidy = false
		switch {
		case s.stopSource || s.toCancel != nil:
			stopSource, cause, toCancel := s.stopSource, s.cause, s.toCancel
			s.stopSource, s.toCancel = false, nil
			s.outsideLock(func() {
				for _, c := range toCancel {
					c.ctx.Cancel(c.cause)
				}
				if stopSource {
					s.sourceStop.Fire(cause)
				}
			})
		case s.hooks.needSweeper():
			s.startSweeper()
		case s.isClosable() && !s.readerAway: // it will do this itself, on a stack that need not grow
			s.close()
		default:
			return
		}
	}
}

func (s *stage[T, R]) outsideLock(f func()) {
	s.tidying++
	s.mu.Unlock()
	jitter.Step()
	f()
	s.lock()
	s.tidying--
}

// close tells the pool that the stage is over, though its results may be unread.
func (s *stage[T, R]) close() {
	s.closed, s.contexts = true, taskctx.Slab{}
	s.pace.stop()
	counts := s.allCounts()
	s.outsideLock(func() { s.job.Close(counts) })
	s.watchUnread()
}
