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
		s.sourceStop.Leave()
		s.Source, s.track = chain.Seq[T]{}, nil // the source may hold every input
		if returned {
			s.sourceEnded(nil)
		} else {
			s.Pool.Catch(recover(), s.sourceEnded)
		}
	}()
	// Source.Run would tell the stop's patience of each item of a user's iterator. That is
	// needed only for those that take the lock.
	switch src := &s.Source; {
	case !src.IsUsers():
		src.Run(&s.sourceStop, s.yield, s.skipPulled)
	case !s.sourceStop.EnterUnlessFired():
	case src.Values != nil:
		src.Values(func(v T) bool { return s.yield(v, nil) })
	default:
		src.Results(s.yield)
	}
	returned = true
}

// yield takes one item from the source, and returns once the driver may pull again. It reports whether
// the next item is wanted. It is called without the lock.
func (s *stage[T, R]) yield(v T, err error) bool {
	published := err == nil && !s.isShaped() && s.publish(v, 0)
	if published && s.track.next < s.track.until && !s.scope.Ended() {
		return true
	}
	fromUser := s.Source.IsUsers()
	if fromUser {
		s.sourceStop.Leave()
	}
	wanted := true
	if !published && s.admit(v, err) {
		wanted = s.awaitRoom()
	} else if !s.track.awaitPlace() { // the item is on the track
		s.lockAndBook()
		wanted = s.awaitRoom()
	}
	return wanted && (!fromUser || s.sourceStop.EnterUnlessFired())
}

// isShaped reports whether options must be asked about each item.
func (s *stage[T, R]) isShaped() bool { return s.gate != nil || s.budget != nil }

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

// admit adds what the source gave to the stage. It is called without the lock, and reports whether it
// returns holding the lock. It does, unless a sprint took the item before the lock was needed.
func (s *stage[T, R]) admit(v T, err error) (locked bool) {
	if err != nil {
		s.admitError(err)
		return true
	}
	it, contends := item[T]{value: v}, false
	if s.isShaped() {
		var ok bool
		contends, ok = s.appraise(&it)
		if ok && s.budget.fits(it.cost) && s.publish(v, it.cost) {
			s.budget.add(it.cost)
			return false
		}
	}
	s.lockAndBook()
	if s.budget != nil {
		s.charge(it.cost)
	}
	if s.cutoff != noCutoff {
		s.skip(v)
		return true
	}
	if (s.sprint != nil || s.beginSprint()) && s.publish(v, it.cost) {
		s.book()
		return true
	}
	s.endSprint() // if one is on, a slow task has let its track fill up
	it.index = s.pulled
	s.count(1)
	switch {
	case s.newKeys != nil && !s.takeKey(&it, lastRead):
	case contends:
		s.gate.passed.push(it)
	default:
		last := s.waiting.Extend() // a copy of the whole would wait for the stores to its fields
		last.value, last.index, last.cost, last.priority, last.lane = v, it.index, it.cost, it.priority, it.lane
	}
	return true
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
// and the source is refused rather than unwound. It returns what rank does, and whether the
// stage may still want the item. It is called without the lock.
func (s *stage[T, R]) appraise(it *item[T]) (contends, ok bool) {
	if s.sourceStop.Fired() {
		s.job.Poll()
		return false, false
	}
	v := it.value
	defer func() {
		if ok {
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
	return s.priority != nil && s.rank(it), true
}

// admitError is admit for an error of the source. It always takes the lock.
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
	s.dropIfAbandoned()
}

// awaitRoom releases the lock, and returns once the driver may pull. It reports whether the
// next item is wanted.
func (s *stage[T, R]) awaitRoom() bool {
	for !s.findRoom() {
		s.sleep()
		s.lockAndBook()
	}
	if s.sprint != nil {
		s.extendSprint()
	}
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
