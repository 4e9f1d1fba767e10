package stage

import (
	"container/heap"
	"math"

	"github.com/claypoole/claypoole/internal/fault"
)

// pull ranges over the source, on the driver and without the lock.
func (s *stage[T, R]) pull() {
	values, results := s.values, s.results
	s.values, s.results = nil, nil
	if values != nil {
		values(func(v T) bool { return s.offer(v, nil) })
	} else {
		results(s.offer)
	}
}

// offer is the source's yield. It takes the lock, and returns once there is room
// for the next item, or false if there is to be none.
func (s *stage[T, R]) offer(v T, err error) bool {
	priority := 0
	if s.priority != nil && err == nil {
		var ok bool
		if priority, ok = s.prioritize(v); !ok {
			return false
		}
	}
	s.pool.Lock()
	s.poll()
	switch {
	case s.timing == relayed:
		s.relay(v, err)
	case err != nil:
		s.sourceFailed(err)
	case s.driver.stopped():
		s.skip(v)
	default:
		s.enqueue(v, priority)
	}
	if s.pool.Serial() {
		return s.finishHere()
	}
	for !s.driver.stopped() && !s.hasRoom() {
		s.driver.sleep()
		s.poll()
	}
	more := s.driver.answer()
	s.pool.Unlock()
	return more
}

// newCell returns a cell for the item just pulled.
func (s *stage[T, R]) newCell() *cell[T, R] {
	c := s.cells.get(s)
	c.index = s.pulled
	s.pulled++
	if s.ordered {
		s.pending.push(c)
	}
	return c
}

func (s *stage[T, R]) enqueue(v T, priority int) {
	c := s.newCell()
	c.in = v
	s.unfinished++
	c.rank = s.job.Rank(s.job.Push())
	if s.priority == nil {
		s.waiting.arrived.push(c)
		return
	}
	if c.rank.Priority = priority; s.job.AllGranted() {
		c.rank.Priority = math.MaxInt
	}
	heap.Push(&s.waiting.ranked, c)
	s.job.Reorder(s.waiting.firstRank())
}

// prioritize calls the user's ranking, without the lock. A panic there is the
// item's failure, and the source is told to stop in the ordinary way.
func (s *stage[T, R]) prioritize(v T) (priority int, ok bool) {
	s.driver.away = true
	s.pool.OnPanic().Guard(func() { priority, ok = s.priority(v), true }, func(p *fault.PanicError) {
		s.pool.Lock()
		defer s.pool.Unlock()
		s.skip(v)
		s.sourcePanicked(p)
		s.driver.answer()
	})
	s.driver.away = false
	return priority, ok
}

// finishHere does, on a serial pool, what the workers and a lazy stage's reader
// would do with the item just offered. It releases the lock.
func (s *stage[T, R]) finishHere() bool {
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
		s.abort(errLeft)
	}
	return s.driver.answer()
}

// sourceFailed takes an error from the source as the next item's failure.
func (s *stage[T, R]) sourceFailed(err error) {
	switch {
	case s.driver.stopped():
	case !s.keepGoing:
		s.fail(failure[R]{index: s.pulled, err: err})
	case s.timing == effects:
		s.pulled++
		s.errs.add(err)
	default:
		c := s.newCell()
		c.err = err
		if s.ordered {
			s.complete(c)
		} else {
			s.raiseFence(c)
		}
	}
}

func (s *stage[T, R]) sourcePanicked(p *fault.PanicError) {
	s.fail(failure[R]{index: s.pulled, err: p, panicked: p})
}

// sourceEnded implements source.
func (s *stage[T, R]) sourceEnded(p *fault.PanicError) {
	if s.poll(); p != nil {
		s.sourcePanicked(p)
	}
	s.review()
}
