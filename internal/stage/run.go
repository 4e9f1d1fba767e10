package stage

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// Run implements sched.Work.
func (s *stage) Run(w *sched.Worker) {
	if c := s.begin(w); c != nil {
		s.items.work(w, c)
	}
}

// begin starts the first waiting task, and releases the lock for it to run. If the
// stage turns out to be cancelled, it keeps the lock and returns nil.
func (s *stage) begin(w *sched.Worker) *cell {
	if s.poll(); s.halted {
		return nil
	}
	c := s.waiting.pop()
	w.Begin(c, s.waiting.firstRank())
	s.nudge()
	w.Leave()
	return c
}

// next takes the lock and settles the task that has run. If the worker can go straight
// on with this stage, next does as begin does; otherwise it returns nil.
func (s *stage) next(w *sched.Worker, done *cell, err error) *cell {
	if err != nil {
		err = s.unmask(err)
	}
	w.Return()
	s.poll()
	if c := s.waiting.arrived.head; c != nil && err == nil && !s.fraught() && w.Renew(c, c.next.ticket()) {
		s.waiting.arrived.pop()
		s.unfinished--
		s.complete(done)
		s.nudge()
		w.Leave()
		return c
	}
	w.End(err)
	return nil
}

// fraught reports whether a task that succeeds has more to do than complete.
func (s *stage) fraught() bool { return s.failure.err != nil || len(s.fences) > 0 }

// Settle implements sched.Task.
func (c *cell) Settle(err error, p *fault.PanicError) {
	s := c.stage
	s.unfinished--
	if err == nil {
		s.complete(c)
	} else {
		s.taskFailed(c, err, p)
	}
	if len(s.fences) > 0 {
		s.passFence(c.index)
	}
	s.nudge()
	if s.driver.stopped() {
		s.job.Notify() // the failure may be due
		s.review()
	}
}

// complete sends a finished cell on its way to the reader.
func (s *stage) complete(c *cell) {
	switch {
	case c == s.pending.head:
		s.ready.push(s.pending.pop())
		for s.pending.head != nil && s.pending.head.done {
			s.ready.push(s.pending.pop())
		}
		s.job.Notify()
	case s.halted:
		s.discard(c)
	case s.ordered:
		c.done = true
	case s.timing == effects:
		s.recycle(c, c)
	default:
		s.ready.push(c)
		s.job.Notify()
	}
}

func (s *stage) taskFailed(c *cell, err error, p *fault.PanicError) {
	s.poll() // err may be only an echo of the caller's context
	if !s.keepGoing || p != nil {
		s.fail(failure{index: c.index, cell: c, err: err, panicked: p})
		if !s.ordered {
			s.halt()
		}
		return
	}
	err = &fault.ItemError{Index: int(c.index), Err: err}
	switch {
	case s.timing != effects:
		c.err = err
	case s.halted:
		s.errs.late = append(s.errs.late, err)
	default:
		s.errs.add(err)
	}
	s.complete(c)
}
