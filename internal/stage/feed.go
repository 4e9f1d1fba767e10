package stage

import (
	"container/heap"

	"github.com/claypoole/claypoole/internal/fault"
)

// offer is the source's yield, for the item in the driver's cell or for an error.
// It takes the lock, and returns once there is room for the next item, or false if
// there is to be none.
func (s *stage) offer(err error) bool {
	s.pool.Lock()
	s.poll()
	c := s.driver.cell
	if (err != nil || s.unusual) && s.divert(c, err) {
		return s.endUnusualOffer()
	}
	s.accept(c)
	s.driver.cell = s.newCell()
	s.unfinished++
	c.rank.Ticket = s.job.Push()
	if s.unusual {
		s.enqueueUnusual(c)
		return s.endUnusualOffer()
	}
	s.waiting.arrived.push(c)
	if !s.hasRoom() {
		return s.awaitRoom()
	}
	s.pool.Unlock()
	return true
}

// divert deals with an offer that makes no task, and reports whether this is one.
func (s *stage) divert(c *cell, err error) bool {
	switch {
	case s.timing == relayed:
		s.relay(c, err)
	case err != nil:
		s.sourceFailed(c, err)
	case s.driver.stopped():
		s.skip(c)
	default:
		return false
	}
	return true
}

func (s *stage) enqueueUnusual(c *cell) {
	if !s.ranked {
		s.waiting.arrived.push(c)
		return
	}
	c.rank = s.job.Boost(c.rank)
	heap.Push(&s.waiting.ranked, c)
	s.job.Reorder(s.waiting.firstRank())
}

func (s *stage) endUnusualOffer() bool {
	if s.pool.Serial() {
		return s.finishHere()
	}
	return s.awaitRoom()
}

// awaitRoom ends an offer, and releases the lock.
func (s *stage) awaitRoom() bool {
	d := &s.driver
	for !s.hasRoom() && !d.stopped() {
		d.sleep()
		s.poll()
	}
	more := d.answer()
	s.pool.Unlock()
	return more
}

// accept counts the driver's cell as pulled. The caller gives the driver another:
// with that step here, accept would be too large to inline into offer.
func (s *stage) accept(c *cell) {
	c.index = s.pulled
	s.pulled++
	if s.ordered {
		s.pending.push(c)
	}
}

// prioritize ranks the driver's cell with the user's function, without the lock.
// A panic there is the item's failure, and the source is told to stop in the
// ordinary way.
func (s *stage) prioritize(priority func() int) (ok bool) {
	d := &s.driver
	d.away = true
	s.pool.OnPanic().Guard(func() { d.cell.rank.Priority, ok = priority(), true }, func(p *fault.PanicError) {
		s.pool.Lock()
		defer s.pool.Unlock()
		s.skip(d.cell)
		s.sourcePanicked(p)
		d.tell()
	})
	d.away = false
	return ok
}

// finishHere does, on a serial pool, what the workers and a lazy stage's reader
// would do with the item just offered. It releases the lock.
func (s *stage) finishHere() bool {
	s.driver.away = true
	func() {
		defer s.pool.Unlock()
		s.job.RunHere()
	}()
	more := s.timing != lazy || s.deliverReady()
	s.driver.away = false
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.poll(); !more {
		s.abort(s.whyLeft())
	}
	return s.driver.answer()
}

// sourceFailed takes an error from the source as the next item's failure.
func (s *stage) sourceFailed(c *cell, err error) {
	switch {
	case s.driver.stopped():
	case !s.keepGoing:
		s.fail(failure{index: s.pulled, err: err})
	case s.timing == effects:
		s.pulled++
		s.errs.addFromSource(err)
	default:
		s.accept(c)
		s.driver.cell = s.newCell()
		c.err = err
		if s.ordered {
			s.complete(c)
		} else {
			s.raiseFence(c)
		}
	}
}

func (s *stage) sourcePanicked(p *fault.PanicError) {
	s.fail(failure{index: s.pulled, err: p, panicked: p})
}

// sourceEnded is called when the source has returned, has panicked, or is given up
// on. A source that was given up on may still return or panic.
func (s *stage) sourceEnded(p *fault.PanicError) {
	if s.poll(); p != nil {
		s.sourcePanicked(p)
	}
	s.review()
}
