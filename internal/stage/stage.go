// Package stage is the engine under every map and PDoseq.
//
// A driver goroutine pulls items into cells (feed.go) while the buffer has room
// (buffer.go). Workers run them (run.go), and the reader takes the results
// (reader.go). Eager, lazy and side-effect stages differ in when the driver starts
// and in what gives room back. typed.go is the only part that handles their values.
//
// stop.go ends a stage early, and driver.go carries that to the source and to the
// stages before it.
package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A stage is one run of a plan: all of it that does not depend on the types of the
// items. Kept apart from those, it is compiled once and its small calls are inlined.
//
// Its state is guarded by its pool's lock, and a method is called with that lock
// held unless its comment says otherwise. Invariants:
//
//   - A cell goes from free to the driver, to waiting, to a worker, to ready, to the
//     reader's batch and back to free. In an ordered stage it is also in pending
//     from its pull until it, and every cell before it, is done.
//   - Every pulled item ends in one of four ways: its result is delivered or
//     discarded, or it fails, or it is skipped.
//   - An early end comes in up to three steps. A failure stops the driver. A halt
//     also skips and cancels the tasks; no cell becomes ready after it. An abort
//     also drops the results that are ready. All three leave a failure, so the
//     reader cannot take them for a clean end.
//   - The job is open from the start until the stage is quiet.
type stage struct {
	// What changes with every item is kept together, on few cache lines.
	free    *cell // a stack
	pending order
	ready   chain
	waiting line
	flow
	job sched.Job

	limits
	driver driver

	slab     int32 // how many cells were made last
	reading  bool  // the loop has begun, and is not over
	unusual  bool  // offer has more to think about than the next task
	halted   bool
	failure  failure
	panicked *fault.PanicError // the first; it is raised as the loop is left
	hooks    hooks

	fences  []fence
	fenced  int64       // the sum of their ahead counts
	errs    *tally      // of a side-effect stage that goes on after errors
	relayed *relayState // nil unless this is a relay

	// These need no lock.
	settings
	pool          *sched.Pool
	items         items
	ctx           taskctx.Context
	down          atomic.Pointer[driver] // of the next stage in the chain, if its stop reaches this one
	upstreamCause atomic.Pointer[error]  // why an earlier stage cancelled its context
	aborted       atomic.Bool            // written under the lock
	reader        reader
}

// items is the half of a stage that knows the types of its items and results.
type items interface {
	// pull ranges over the source, and offers each item. The lock is not held.
	pull()
	// work runs the cell that begin returned, and those that next returns.
	work(*sched.Worker, *cell)
	// deliver gives the reader's batch to the loop body. The lock is not held.
	deliver()
	// makeCells puts n new cells in the store.
	makeCells(n int)
	// dropInput and dropResult empty a cell, and return the hook's call, if any.
	dropInput(*cell) func()
	dropResult(*cell) func()
}

// init needs no lock.
func (s *stage) init(set settings, it items) {
	s.settings, s.items, s.pool = set, it, set.view.Pool()
	s.job.Init(set.view, s)
	s.unusual = set.ranked || set.timing == relayed || s.pool.Serial()
	if set.timing == effects && set.keepGoing {
		s.errs = new(tally)
	}
	s.ctx.Init(set.parent)
	s.driver.stage, s.driver.pool = s, s.pool
}

// start asks the pool to accept the stage, and runs its driver. It takes the lock.
//
// The source is called even if the stage has ended already: only a loop over an
// earlier stage can stop that stage, and the source may be such a loop.
func (s *stage) start(by sched.Caller) {
	s.pool.Lock()
	s.Resized()
	if err := s.pool.AdmitStream(by); err != nil {
		s.abort(err)
	} else {
		s.job.OpenStream()
		s.ctx.Follow(s)
		s.poll()
	}
	s.enlistDriver(by)
	s.pool.Unlock()
	if !s.pool.Serial() {
		go s.driver.agent.Run()
		return
	}
	if s.timing == eager {
		// It does its work before any loop begins, and a stop must reach it meanwhile.
		defer s.joinDownstream(by).part(s)
	}
	defer s.sweepHere()
	s.driver.agent.Run()
}

func (s *stage) enlistDriver(by sched.Caller) {
	s.driver.started = true
	s.driver.agent.Enlist(&s.job, &s.driver, by)
	s.driver.cell = s.newCell()
}

// quiet reports whether none of the user's code runs for the stage, or will.
// A source that was given up on does not count.
func (s *stage) quiet() bool {
	return s.driver.gone && s.job.Idle() && !s.hooks.running
}

// review closes the stage once it is quiet.
func (s *stage) review() {
	if !s.quiet() {
		return
	}
	s.job.Close()
	s.job.Notify()
	owesDiscards := s.discards && (s.ready.head != nil || s.pending.head != nil)
	if !s.reading && !owesDiscards {
		s.ctx.Release()
	}
}
