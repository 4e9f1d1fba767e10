package stage

import (
	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/wake"
)

// The driver goes between pulling and asleep, until it is gone.
type driverState uint8

const (
	pulling driverState = iota
	asleep
	gone // the source has returned, or has been given up on
)

// drive is the life of the driver.
func (s *stage[T, R]) drive() {
	returned := false
	defer func() {
		s.stop.Leave()
		s.Source = chain.Seq[T]{} // it may hold every input
		if returned {
			s.sourceEnded(nil)
		} else {
			s.Pool.Catch(recover(), s.sourceEnded)
		}
	}()
	// Source.Run would tell the stop's patience of each item of a user's iterator. That is
	// needed only for those that take the lock.
	switch src := &s.Source; {
	case src.Values == nil && src.Results == nil:
		src.Run(&s.stop, s.yield, s.skipPulled)
	case !s.stop.EnterUnlessFired():
	case src.Values != nil:
		src.Values(func(v T) bool { return s.yield(v, nil) })
	default:
		src.Results(s.yield)
	}
	returned = true
}

// yield is the source's.
func (s *stage[T, R]) yield(v T, err error) bool {
	offered := err == nil && s.intake.offer(v)
	if offered {
		s.lingerer.wake()
		if !s.intake.alert.Load() && !s.scope.Ended() {
			return true
		}
	}
	users := s.Source.Loop == nil && s.Source.Open == nil
	if users {
		s.stop.Leave()
	}
	if offered {
		s.lock()
	} else {
		s.admit(v, err)
	}
	s.intake.credit = 0
	return (err == nil && s.hurryOn() || s.awaitRoom()) && (!users || s.stop.EnterUnlessFired())
}

// hurryOn is awaitRoom for a stage that can have no intake, while the driver has room and the new
// item concerns only the one worker of tiny tasks. Otherwise it reports false, and keeps the lock.
func (s *stage[T, R]) hurryOn() bool {
	if s.gate == nil && s.budget == nil || !s.pace.tiny || s.serving == 0 || s.asking ||
		s.gauges != nil || s.parked > 0 || s.cutoff != noCutoff || s.room() <= 0 {
		return false
	}
	s.mu.Unlock()
	s.lingerer.wake()
	return true
}

// GiveUp implements chain.Waiter.
func (s *stage[T, R]) GiveUp() { s.sourceEnded(nil) }

// sourceEnded records that the driver is gone, with a panic if p is set.
func (s *stage[T, R]) sourceEnded(p error) {
	s.lock()
	defer s.unlock()
	s.driver = gone
	if p != nil {
		s.failAt(s.pulled, s.pulled, result[R]{err: p, state: panicked})
	}
}

// admit takes what the source gave. It takes the lock, and returns with it held.
func (s *stage[T, R]) admit(v T, err error) {
	if err != nil {
		s.admitError(err)
		return
	}
	it, contends := item[T]{value: v}, false
	if s.gate != nil || s.budget != nil {
		contends = s.appraise(&it)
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
	s.count(1)
	switch {
	case s.newKeys != nil && !s.takeKey(&it):
	case contends:
		s.gate.passed.push(it)
	default:
		last := s.waiting.Extend() // a copy of the whole would wait for the stores to its fields
		last.value, last.index, last.cost, last.priority, last.lane = v, it.index, it.cost, it.priority, it.lane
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
// and the source is refused rather than unwound. It returns what rank does.
func (s *stage[T, R]) appraise(it *item[T]) (contends bool) {
	if s.stop.Fired() {
		s.job.Poll()
		return false
	}
	v, returned := it.value, false
	defer func() {
		if returned {
			return
		}
		recovered := recover()
		s.Pool.Catch(recovered, func(p error) {
			s.lock()
			defer s.unlock()
			s.failAt(s.pulled, s.pulled, result[R]{err: p, state: panicked})
			if recovered == nil {
				s.skip(v) // admit will not go on
			}
		})
	}()
	if s.budget != nil {
		it.cost = checkedCost(s.cost(v))
	}
	if s.newKeys != nil {
		s.gate.keys.read(v)
	}
	contends = s.priority != nil && s.rank(it)
	returned = true
	return contends
}

// admitError is admit for an error of the source.
func (s *stage[T, R]) admitError(err error) {
	s.job.Poll() // err may be only an echo of the caller's context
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
		s.gauges.countStored(1)
	default:
		s.fences.add(s.pulled, s.unfinished, err)
		s.passFences()
	}
	s.pulled++
	s.pileUp()
}

// awaitRoom releases the lock, and returns once the driver may pull. It reports whether the
// next item is wanted.
func (s *stage[T, R]) awaitRoom() bool {
	for !s.findRoom() {
		// Whoever wakes the driver tries to give it credit, with which it needs no lock.
		s.sleep()
		if s.intake.credit > 1 && !s.intake.alert.Load() {
			return true
		}
		s.lock()
		s.intake.credit = 0
	}
	s.openIntake()
	wanted := s.cutoff == noCutoff
	s.unlock()
	return wanted
}

// sleep releases the lock, and returns when the driver may be able to go on.
func (s *stage[T, R]) sleep() {
	if s.bell == nil {
		s.bell = wake.NewBell()
	}
	s.driver = asleep
	s.unlock()
	<-s.bell
}
