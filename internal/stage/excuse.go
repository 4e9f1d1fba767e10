package stage

import "github.com/claypoole/claypoole/internal/chain"

// An excuse is for a user's source that ranges over a plain map, which the source's stop
// cannot reach. The source is not stuck while it waits for a task that was running at the
// stop. The stage's lock guards it.
type excuse struct {
	source  *chain.Stop
	started int64 // the tasks that had started at the stop
	given   bool
}

func (r *reader[T, R]) excuseSource(source *chain.Stop) {
	if source.Fired() {
		return
	}
	s := r.stage
	s.lock()
	r.excuse = &excuse{source: source}
	s.mu.Unlock()
	r.listener = source.Listen(func() {
		s.lock()
		defer s.mu.Unlock()
		c := s.allCounts()
		r.excuse.started = int64(c.Succeeded+c.Failed) + s.running()
		r.reviewExcuse()
	})
}

// running returns the number of tasks that have started and not finished.
func (s *stage[T, R]) running() int64 {
	return s.unfinished - int64(s.startable()) - s.gate.itemsAwaitingKey()
}

// reviewExcuse follows the stop, and each change to whether the reader is asleep.
func (r *reader[T, R]) reviewExcuse() {
	e, s := r.excuse, r.stage
	if e == nil {
		return
	}
	switch deserved := s.awaits == aResult && s.firstResult < e.started; {
	case deserved && !e.given:
		e.given = true
		e.source.Excuse(1)
	case !deserved && e.given:
		e.given = false
		e.source.Excuse(-1)
	}
}
