package stage

import (
	"runtime"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// A reader is the state of the loop over a stage. It belongs to the loop's
// goroutine, and the methods in this file take the lock where they need it.
type reader struct {
	wait   *sched.Wait
	inside bool // in one of this stage's waits; guarded by the lock
	begun  atomic.Bool

	broke bool // the loop body has returned false

	// These change with each item, and come last to share no cache line with the workers.
	batch  chain // the cells of the last visit to the lock
	cursor *cell // the first of them not yet delivered
	// progress counts the results delivered. In a lazy stage it counts those asked
	// for, and so moves when the body returns.
	progress atomic.Int64
}

// read runs the loop. A failure at its end goes to report, if the form has errors.
func (s *stage) read(report func(failure)) {
	var by sched.Caller
	if s.timing == eager {
		s.pool.Lock()
		by = s.job.Identify()
		s.pool.Unlock()
	} else {
		by = sched.Identify()
		s.reader.progress.Store(1)
	}
	s.loop(by, report, func() bool {
		if s.timing != eager {
			s.start(by)
		}
		for !s.reader.broke && s.refill() {
			s.items.deliver()
		}
		return !s.reader.broke
	})
}

// claim panics if the stage has had a loop already.
func (s *stage) claim() {
	if s.reader.begun.Swap(true) {
		fault.Misuse("the results of an eager map are single-use, and this is a second loop over them: " +
			"keep them with slices.Collect, or use package lazy to run the map afresh")
	}
}

// loop runs body as the stage's reader, and then ends the stage, however body
// ends. body reports whether it has read to the end.
func (s *stage) loop(by sched.Caller, report func(failure), body func() bool) {
	s.enter(by)
	var (
		returned bool
		unsaid   error // a failure that the loop has no way to be given
	)
	defer func() {
		p, down := s.leave(), s.down.Load()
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
		case report != nil:
			report(f)
		default:
			unsaid = f.err
		}
	}
	returned = true
}

func (s *stage) enter(by sched.Caller) {
	s.reader.wait = s.job.BeginWait(by)
	s.joinDownstream(by)
	s.pool.Lock()
	defer s.pool.Unlock()
	s.reading = true
	s.ctx.Follow(s)
	s.Resized()
}

// refill waits for results and takes all that are ready. It reports false if
// there will be no more.
func (s *stage) refill() bool {
	s.pool.Lock()
	defer s.pool.Unlock()
	for yielded := false; !s.collect(); yielded = true {
		switch {
		case s.failureIsDue() || s.quiet():
			return false
		case !yielded && s.timing == eager && s.pool.Team():
			// A result is likely soon, and a sleeper would cost its worker a wake-up.
			s.pool.Without(runtime.Gosched)
		default:
			s.await()
		}
	}
	return true
}

// await sleeps until the stage has news. It is called with the lock held.
func (s *stage) await() {
	s.reader.inside = true
	s.job.Sleep(s.reader.wait)
	s.reader.inside = false
}

// collect trades the last batch for the ready cells, and reports whether there
// were any. It is called with the lock held.
func (s *stage) collect() bool {
	s.poll()
	s.pool.Poll()
	s.endBatch()
	r := &s.reader
	if !s.discards {
		r.batch, s.ready = s.ready, chain{}
	} else if c := s.ready.pop(); c != nil {
		r.batch.push(c) // an abort must find the rest, even if the loop body is stuck
	}
	r.cursor = r.batch.head
	return r.cursor != nil
}

// endBatch is called with the lock held.
func (s *stage) endBatch() {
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
		s.recycle(r.batch.head, r.batch.tail)
	}
	r.batch = chain{}
}

// take returns the next cell for the loop body, or nil if the batch is done or the
// stage has aborted. A lazy stage must be told that the body has returned from the
// one before.
func (s *stage) take(returned bool) *cell {
	r := &s.reader
	c := r.cursor
	if s.aborted.Load() || s.ctx.Mortal() && s.ctx.ParentCause() != nil {
		return nil
	}
	if s.timing == eager && c != nil || s.timing == lazy && returned {
		if r.progress.Add(1); s.starved.Load() {
			s.feedStarved()
		}
	}
	if c != nil {
		r.cursor = c.next
	}
	return c
}

// deliverReady delivers what is ready, and reports whether the loop goes on.
func (s *stage) deliverReady() bool {
	s.pool.Lock()
	s.collect()
	s.pool.Unlock()
	s.items.deliver()
	return !s.reader.broke
}

// conclude returns the failure that the reader has come to, if there is one.
func (s *stage) conclude() failure {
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
func (s *stage) leave() *fault.PanicError {
	r := &s.reader
	defer r.wait.End()
	defer s.down.Load().part(s)

	s.pool.Lock()
	if !s.quiet() || s.failure.err != nil || s.ready.head != nil || r.cursor != nil {
		s.abort(s.whyLeft())
	}
	s.aborted.Store(true) // so that no late interrupt cancels work that succeeded
	s.recallWarning()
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
	s.job.AwaitHired()
	return s.panicked
}
