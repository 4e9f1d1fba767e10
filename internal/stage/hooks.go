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

func (s *stage[T, R]) skip(v T) {
	if s.onSkip != nil {
		s.schedule(bind(s.onSkip, v))
	}
}

func (s *stage[T, R]) discard(c *cell[T, R]) {
	if r, err := c.takeResult(); err == nil && s.onDiscard != nil {
		s.schedule(bind(s.onDiscard, r))
	}
}

func bind[V any](hook func(V), v V) func() { return func() { hook(v) } }

func (s *stage[T, R]) schedule(call func()) {
	s.hooks.due.Push(call)
	if !s.hooks.running && !s.pool.Serial() {
		s.hooks.running = true
		go s.sweep()
	}
}

// sweepHere makes a serial stage's calls. It is called without the lock.
func (s *stage[T, R]) sweepHere() {
	if s.pool.Serial() {
		s.sweep()
	}
}

// sweep makes the calls that are due. It is called without the lock.
func (s *stage[T, R]) sweep() {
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

func (s *stage[T, R]) nextHook() func() {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.hooks.running = s.hooks.due.Front() != nil; s.hooks.running {
		return s.hooks.due.Pop()
	}
	s.review()
	return nil
}

func (s *stage[T, R]) hookPanicked(p *fault.PanicError) {
	s.pool.Lock()
	defer s.pool.Unlock()
	if s.panicked == nil {
		s.panicked = p
	}
}
