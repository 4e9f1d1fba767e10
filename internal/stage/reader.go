package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// A reader is the state of the loop over a stage. It belongs to the loop's
// goroutine, and the methods in this file take the lock where they need it.
type reader[T, R any] struct {
	wait   sched.Wait
	down   *driver // of the next stage in the chain, if its stop reaches this loop
	inside bool    // in one of this stage's waits; guarded by the lock
	begun  atomic.Bool

	// The loop body, in the form's own shape.
	yieldValue  func(R) bool
	yieldResult func(R, error) bool
	broke       bool

	_ [64]byte // keeps what changes with each item off the workers' cache lines

	batch  chain[T, R] // the cells of the last visit to the lock
	cursor *cell[T, R] // the first of them not yet delivered
	// progress counts the results delivered. In a lazy stage it counts those asked
	// for, and so moves when the body returns.
	progress atomic.Int64
}

// read runs the loop. One of the two bodies is nil.
func (s *stage[T, R]) read(yieldValue func(R) bool, yieldResult func(R, error) bool) {
	if s.reader.begun.Swap(true) {
		fault.Misuse("the results of an eager map are single-use, and this is a second loop over them: " +
			"keep them with slices.Collect, or use package lazy to run the map afresh")
	}
	s.reader.yieldValue, s.reader.yieldResult = yieldValue, yieldResult
	if s.timing == lazy {
		s.reader.progress.Store(1)
	}
	by := sched.Identify()
	s.loop(by, func() bool {
		if s.timing != eager {
			s.start(by)
		}
		for !s.reader.broke && s.refill() {
			s.deliver()
		}
		return !s.reader.broke
	})
}

// loop runs body as the stage's reader, and then ends the stage, however body
// ends. body reports whether it has read to the end.
func (s *stage[T, R]) loop(by sched.Caller, body func() bool) {
	s.enter(by)
	var (
		returned bool
		unsaid   error // a failure that the loop has no way to be given
	)
	defer func() {
		p, down := s.leave(), s.reader.down
		switch {
		case p != nil && (returned || down != nil && down.unwinding):
			panic(p)
		case unsaid != nil && down != nil && down.stopped():
			down.unwind()
		case unsaid != nil:
			panic(unsaid)
		}
	}()
	if body() {
		switch f := s.conclude(); {
		case f.err == nil || f.panicked != nil:
		case s.reader.yieldResult != nil:
			s.reader.yieldResult(f.value, f.err)
		default:
			unsaid = f.err
		}
	}
	returned = true
}

func (s *stage[T, R]) enter(by sched.Caller) {
	s.reader.wait.Begin(&s.job, by)
	down := driverOf(by)
	if down.join(s) {
		s.reader.down = down
	}
	s.pool.Lock()
	defer s.pool.Unlock()
	s.reading = true
	s.ctx.Follow(s)
	s.Resized()
	if s.reader.down != nil && down.stopped() {
		s.abort(down.cause)
	}
}

// refill waits for results and takes all that are ready. It reports false if
// there will be no more.
func (s *stage[T, R]) refill() bool {
	s.pool.Lock()
	defer s.pool.Unlock()
	for !s.collect() {
		if s.failureIsDue() || s.quiet() {
			return false
		}
		s.await()
	}
	return true
}

// await sleeps until the stage has news. It is called with the lock held.
func (s *stage[T, R]) await() {
	s.reader.inside = true
	s.reader.wait.Sleep()
	s.reader.inside = false
}

// collect trades the last batch for the ready cells, and reports whether there
// were any. It is called with the lock held.
func (s *stage[T, R]) collect() bool {
	s.poll()
	s.pool.Poll()
	s.endBatch()
	r := &s.reader
	r.batch, s.ready = s.ready, chain[T, R]{}
	r.cursor = r.batch.head
	return r.cursor != nil
}

// endBatch is called with the lock held.
func (s *stage[T, R]) endBatch() {
	r := &s.reader
	for ; r.cursor != nil; r.cursor = r.cursor.next {
		s.discard(r.cursor)
	}
	if r.batch.len > s.keep {
		// These piled up unread. Unlinked, their slabs can be collected.
		for r.batch.head != nil {
			r.batch.pop()
		}
	} else if r.batch.head != nil {
		s.cells.put(r.batch.head, r.batch.tail)
	}
	r.batch = chain[T, R]{}
}

// deliver gives the batch to the loop body, until it breaks or the stage aborts.
func (s *stage[T, R]) deliver() {
	r := &s.reader
	for r.cursor != nil && !s.aborted.Load() && s.ctx.ParentCause() == nil {
		c := r.cursor
		r.cursor = c.next
		if s.timing == eager {
			s.advance()
		}
		var more bool
		if r.yieldValue != nil {
			v, _ := c.takeResult()
			more = r.yieldValue(v)
		} else {
			more = r.yieldResult(c.takeResult())
		}
		if !more {
			r.broke = true
			return
		}
		if s.timing == lazy {
			s.advance()
		}
	}
}

// deliverReady delivers what is ready, and reports whether the loop goes on.
func (s *stage[T, R]) deliverReady() bool {
	s.pool.Lock()
	s.collect()
	s.pool.Unlock()
	s.deliver()
	return !s.reader.broke
}

// conclude returns the failure that the reader has come to, if there is one.
func (s *stage[T, R]) conclude() failure[R] {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.failure.err != nil {
		s.halt()
	}
	if s.failure.panicked != nil {
		s.panicked = s.failure.panicked
	}
	return s.failure
}

// leave stops what is left of the stage and waits until it is quiet. It returns
// the panic to be raised, if any.
func (s *stage[T, R]) leave() *fault.PanicError {
	r := &s.reader
	defer r.wait.End()
	defer r.down.part(s)

	s.pool.Lock()
	if !s.quiet() || s.failure.err != nil || s.ready.head != nil || r.cursor != nil {
		s.abort(errLeft)
	}
	s.aborted.Store(true) // so that no late interrupt cancels work that succeeded
	s.endBatch()
	s.reading = false
	s.ctx.Release()
	s.pool.Unlock()

	s.sweepHere()

	s.pool.Lock()
	defer s.pool.Unlock()
	for !s.quiet() {
		s.await()
	}
	return s.panicked
}
