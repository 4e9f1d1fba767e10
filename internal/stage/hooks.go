package stage

import (
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
)

// hooks holds the calls of OnSkip and OnDiscard that are due.
//
// One goroutine at a time makes them, started when the first is due. It cannot be
// the reader, since a stage may have none, nor whoever found the item, who holds
// the lock. On a serial pool the calls wait for the caller to come by.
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
	if !s.hooks.running && !s.pool.Serial() {
		s.hooks.running = true
		go s.sweep()
	}
}

// sweepHere makes a serial stage's calls. It is called without the lock.
func (s *stage) sweepHere() {
	if s.pool.Serial() {
		s.sweep()
	}
}

// sweep makes the calls that are due. It is called without the lock.
func (s *stage) sweep() {
	emptied := false
	defer func() {
		if !emptied {
			go s.sweep() // a hook called Goexit
		}
	}()
	for call := s.nextHook(); call != nil; call = s.nextHook() {
		s.pool.OnPanic().Guard(call, s.hookPanicked)
	}
	emptied = true
}

func (s *stage) nextHook() func() {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.hooks.running = s.hooks.due.Front() != nil; s.hooks.running {
		return s.hooks.due.Pop()
	}
	s.review()
	return nil
}

func (s *stage) hookPanicked(p *fault.PanicError) {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.panicked == nil {
		s.panicked = p
	}
}
