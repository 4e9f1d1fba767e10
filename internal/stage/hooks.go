package stage

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/sched"
)

// hooks holds the calls of OnSkip and OnDiscard that are due.
//
// One goroutine at a time makes them, started when the first is due. It cannot be
// the reader, since a stage may have none, nor whoever found the item, who holds
// the lock. On a serial pool the calls wait for the caller, if it is coming by.
type hooks struct {
	due     fifo.Queue[func()]
	running bool
}

func (s *stage) skip(c *cell) { s.schedule(s.items.dropInput(c)) }

func (s *stage) discard(c *cell) {
	if call := s.items.dropResult(c); c.err == nil {
		s.schedule(call)
	}
}

func (s *stage) schedule(call func()) {
	if call == nil {
		return
	}
	s.hooks.due.Push(call)
	callerComes := s.pool.Serial() && (s.reading || !s.driver.gone)
	if !s.hooks.running && !callerComes {
		s.startSweeper()
	}
}

// A sweeper is the goroutine that makes the calls. Like the driver, it acts for
// whoever began the stage, so a hook can use the pool as that caller could.
type sweeper struct {
	stage *stage
	agent sched.Agent
}

func (s *stage) startSweeper() {
	s.hooks.running = true
	w := &sweeper{stage: s}
	w.agent.Enlist(&s.job, w, s.driver.agent.BegunBy())
	go w.agent.Run()
}

// Away implements sched.Driver.
func (*sweeper) Away() bool { return false }

// RunMarked implements sched.Driver.
func (w *sweeper) RunMarked() {
	w.stage.sweep(w.agent.Discharge)
}

// sweepHere makes a serial stage's calls. It is called without the lock.
func (s *stage) sweepHere() {
	if !s.pool.Serial() {
		return
	}
	s.pool.Lock()
	mine := !s.hooks.running
	s.hooks.running = true
	s.pool.Unlock()
	if mine {
		s.sweep(func() {})
	}
}

// sweep makes the calls that are due, and then calls done under the lock. It is
// called without the lock, by the one goroutine that running stands for.
func (s *stage) sweep(done func()) {
	defer func() {
		s.pool.Lock()
		defer s.pool.Unlock()
		done()
		s.hooks.running = false
		if s.hooks.due.Front() != nil { // more have come, or a hook called Goexit
			s.startSweeper()
		}
		s.review()
	}()
	for call := s.nextHook(); call != nil; call = s.nextHook() {
		s.pool.OnPanic().Guard(call, s.hookPanicked)
	}
}

func (s *stage) nextHook() func() {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.hooks.due.Front() == nil {
		return nil
	}
	return s.hooks.due.Pop()
}

func (s *stage) hookPanicked(p *fault.PanicError) {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.panicked == nil {
		s.panicked = p
	}
}
