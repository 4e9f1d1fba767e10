// Package stage is the engine under every map and PDoseq.
//
// A driver goroutine pulls items into cells (feed.go) while the buffer has room
// (buffer.go). Workers run them (run.go), and the reader takes the results
// (reader.go). Eager, lazy and side-effect stages differ in when the driver starts
// and in what gives room back. stop.go ends a stage early, and driver.go carries
// that to the source and to the stages before it.
package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A stage is one run of a plan.
//
// Its state is guarded by its pool's lock, and a method is called with that lock
// held unless its comment says otherwise. Invariants:
//
//   - A cell goes from free to waiting, to a worker, to ready, to the reader's
//     batch and back to free. In an ordered stage it is also in pending from its
//     pull until it, and every cell before it, is done.
//   - Every pulled item ends in one of four ways: its result is delivered or
//     discarded, or it fails, or it is skipped.
//   - An early end comes in up to three steps. A failure stops the driver. A halt
//     also skips and cancels the tasks; no cell becomes ready after it. An abort
//     also drops the results that are ready. All three leave a failure, so the
//     reader cannot take them for a clean end.
//   - The job is open from the start until the stage is quiet.
type stage[T, R any] struct {
	job    sched.Job
	pool   *sched.Pool
	driver driver
	buffer

	cells   store[T, R]
	waiting line[T, R]
	pending order[T, R]
	ready   chain[T, R]
	fences  []fence[T, R]
	fenced  int64 // the sum of their ahead counts

	failure  failure[R]
	halted   bool
	panicked *fault.PanicError // the first; it is raised as the loop is left
	errs     tally             // of a side-effect stage that goes on after errors
	hooks    hooks
	reading  bool // the loop has begun, and is not over
	relaying bool // a relay's driver has been started

	// These need no lock.
	plan[T, R]
	ctx     taskctx.Context
	aborted atomic.Bool // written under the lock
	reader  reader[T, R]
}

// newStage needs no lock.
func newStage[T, R any](p plan[T, R]) *stage[T, R] {
	s := &stage[T, R]{plan: p, pool: p.view.Pool()}
	s.job.Init(p.view, s)
	s.ctx.Init(p.parent)
	s.driver.init(s, s.pool, p.sourceWait)
	return s
}

// open asks the pool to accept the stage.
func (s *stage[T, R]) open(by sched.Caller) {
	s.driver.by = by
	s.Resized()
	if err := s.pool.AdmitStream(by); err != nil {
		s.abort(err)
		return
	}
	s.job.OpenStream()
	s.ctx.Follow(s)
	s.poll()
}

// start opens the stage and runs its driver. It takes the lock.
//
// The source is called even if the stage has ended already: only a loop over an
// earlier stage can stop that stage, and the source may be such a loop.
func (s *stage[T, R]) start(by sched.Caller) {
	s.pool.Lock()
	s.open(by)
	s.pool.Unlock()
	if s.pool.Serial() {
		defer s.sweepHere()
		s.drive()
	} else {
		go s.drive()
	}
}

// drive is the driver's life. It is called without the lock.
func (s *stage[T, R]) drive() { s.job.Drive(&s.driver, s.driver.by) }

// quiet reports whether none of the user's code runs for the stage, or will.
// A source that was given up on does not count.
func (s *stage[T, R]) quiet() bool {
	return s.driver.gone && s.job.Idle() && !s.hooks.running
}

// review closes the stage once it is quiet.
func (s *stage[T, R]) review() {
	if !s.quiet() {
		return
	}
	s.job.Close()
	s.job.Notify()
	owesDiscards := s.onDiscard != nil && s.ready.head != nil
	if !s.reading && !owesDiscards {
		s.ctx.Release()
	}
}
