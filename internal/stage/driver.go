package stage

import "github.com/claypoole/claypoole/internal/chain"

// The driver goes between pulling and asleep, until it is gone.
type driverState uint8

const (
	pulling driverState = iota
	asleep
	gone // the source has returned, or has been given up on
)

// drive is the life of the driver.
func (s *stage[T, R]) drive() {
	bare := s.Source.Bare
	if bare != nil {
		s.Source.Run = bare
	}
	s.pull(func(v T, err error) bool {
		offered := err == nil && s.intake.offer(v)
		return offered && !s.intake.alert.Load() || s.yield(v, err, offered, bare != nil)
	}, nil)
}

// yield is the source's yield for an item that needs the lock.
func (s *stage[T, R]) yield(v T, err error, offered, bare bool) (wanted bool) {
	if bare {
		s.stop.Leave()
	}
	if offered {
		s.lock()
	} else {
		s.admit(v, err)
	}
	s.intake.credit = 0
	s.awaitRoom()
	s.openIntake()
	wanted = s.cutoff == noCutoff
	s.unlock()
	return wanted && (!bare || s.stop.EnterUnlessFired())
}

// pull ranges over the source. A panic is the source's, unless *inLoopBody is set.
func (s *stage[T, R]) pull(yield func(T, error) bool, inLoopBody *bool) {
	returned := false
	defer func() {
		if returned || inLoopBody != nil && *inLoopBody {
			s.sourceEnded(nil)
		} else {
			s.Pool.Catch(recover(), s.sourceEnded)
		}
	}()
	run := s.Source.Run
	s.Source = chain.Seq[T]{}
	run(&s.stop, yield, s.skipPulled)
	returned = true
}

// sourceEnded records that the driver is gone, with a panic if p is set.
func (s *stage[T, R]) sourceEnded(p error) {
	s.lock()
	defer s.unlock()
	if s.driver = gone; p != nil {
		s.failAt(s.pulled, s.pulled, result[R]{err: p, state: panicked})
	}
}

// admit takes what the source gave. It takes the lock, and returns with it held.
func (s *stage[T, R]) admit(v T, err error) {
	if err != nil {
		s.admitError(err)
		return
	}
	it, atOnce := item[T]{value: v}, false
	if s.gate != nil || s.budget != nil {
		it, atOnce = s.appraise(v)
	}
	s.lock()
	if s.budget != nil {
		s.charge(it.cost)
	}
	if s.cutoff != noCutoff {
		s.skip(v)
		return
	}
	it.index = s.pulled
	if s.count(1); s.gate != nil {
		s.enterGate(it, atOnce)
	} else {
		s.waiting.Push(it)
	}
}

// count books n items as pulled.
func (s *stage[T, R]) count(n int64) {
	s.pulled += n
	s.unfinished += n
	s.counts.Submitted += uint64(n)
	if s.Form == Ordered {
		s.results.Grow(int(n))
	}
}

// appraise calls the options' functions with an item. If one panics, the stage fails there,
// and the source is refused rather than unwound.
func (s *stage[T, R]) appraise(v T) (it item[T], startsAtOnce bool) {
	if it.value = v; s.stop.Fired() {
		s.job.Poll()
		return it, false
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		recovered := recover()
		s.Pool.Catch(recovered, func(p error) {
			s.lock()
			defer s.unlock()
			if s.failAt(s.pulled, s.pulled, result[R]{err: p, state: panicked}); recovered == nil {
				s.skip(v) // admit will not go on
			}
		})
	}()
	if s.budget != nil {
		it.cost = checkedCost(s.cost(it.value))
	}
	if s.gate != nil {
		startsAtOnce = s.appraiseForGate(&it)
	}
	returned = true
	return it, startsAtOnce
}

// admitError is admit for an error of the source.
func (s *stage[T, R]) admitError(err error) {
	if s.job.Doomed() {
		s.job.Poll() // err may be only an echo of the caller's context
	}
	s.lock()
	failure := result[R]{err: err, state: ready}
	switch {
	case s.cutoff != noCutoff:
		return
	case !s.policy.GoesOn():
		s.failAt(s.pulled, s.pulled, failure)
		return
	case s.Form == Effects:
		s.tally.AddFromSource(err)
	case s.Form == Ordered:
		s.results.Push(failure)
	default:
		s.fences.add(s.pulled, s.unfinished, err)
		s.passFences()
	}
	s.pulled++
}

// sleep releases the lock until the driver may go on.
func (s *stage[T, R]) sleep() {
	if s.bell == nil {
		s.bell = chain.NewBell()
	}
	s.driver = asleep
	s.unlock()
	<-s.bell
	s.lock()
}
