package stage

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/chain"
)

// hooks are the calls of OnSkip and OnDiscard that are due. A sweeper goroutine makes them,
// one at a time, so that whoever stops a stage never waits for a user's code.
type hooks struct {
	due      []func()
	sweeping bool
	attended bool // the caller of a serial stage is in it, and will make them itself
}

func (h *hooks) isIdle() bool { return len(h.due) == 0 && !h.sweeping }

func (h *hooks) needSweeper() bool { return len(h.due) > 0 && !h.sweeping && !h.attended }

func (s *stage[T, R]) callHook(hook func()) {
	s.hooks.due = append(s.hooks.due, hook)
	s.untidy = true
}

// skip deals with an item that will never run.
func (s *stage[T, R]) skip(v T) {
	if s.onSkip != nil {
		s.callHook(bind(s.onSkip, v))
	}
}

// skipPulled is skip for what the source holds when it is refused. It is called without the lock.
func (s *stage[T, R]) skipPulled(v T) {
	s.lock()
	defer s.unlock()
	s.skip(v)
}

func (s *stage[T, R]) reportDiscard(r *result[R]) {
	if s.onDiscard != nil && r.state == ready && r.err == nil {
		s.callHook(bind(s.onDiscard, r.value))
	}
}

func bind[V any](f func(V), v V) func() { return func() { f(v) } }

func (s *stage[T, R]) startSweeper() {
	s.hooks.sweeping = true
	(&chain.Frame{By: &s.agent, Body: s.sweep}).Go()
}

// attend keeps the calls for sweepHere. It is called without the lock.
func (s *stage[T, R]) attend() {
	s.lock()
	defer s.mu.Unlock()
	s.hooks.attended = true
}

// sweepHere makes the calls of an attended stage, and ends the attendance. It releases the
// lock meanwhile.
func (s *stage[T, R]) sweepHere() {
	if !s.hooks.attended {
		return
	}
	s.hooks.attended = false
	if s.hooks.needSweeper() {
		s.hooks.sweeping = true
		s.unlock()
		(&chain.Frame{By: &s.agent, Body: s.sweep}).Run()
		s.lock()
	}
}

func (s *stage[T, R]) sweep() {
	defer func() { // if a hook has called runtime.Goexit, unlock starts another sweeper
		s.lock()
		s.hooks.sweeping, s.untidy = false, true
		s.unlock()
	}()
	for {
		s.lock()
		if len(s.hooks.due) == 0 {
			s.hooks.due = nil // or its array would last as long as the stage
			s.mu.Unlock()
			return
		}
		hook := take(&s.hooks.due[0])
		s.hooks.due = s.hooks.due[1:]
		s.mu.Unlock()
		s.Pool.Guard(hook, s.hookPanicked)
	}
}

func (s *stage[T, R]) hookPanicked(p error) {
	s.lock()
	defer s.unlock()
	s.panicked = cmp.Or(s.panicked, p)
	if s.cutoff == noCutoff {
		s.halt(p)
	}
}
