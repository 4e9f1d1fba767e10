package stage

import (
	"time"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// This file has the steps that the driver and the workers take in a sprint without the lock.

// publish is called by the driver, with the lock or without. It reports whether a sprint has taken the item.
func (s *stage[T, R]) publish(v T, cost int64) bool {
	t := s.track
	if t == nil || t.next >= t.limit {
		return false
	}
	p := place(t.next)
	c := &t.cells[p]
	c.input, c.cost = v, cost
	if s.Fallible != nil {
		if len(t.contexts) == 0 {
			t.contexts = taskctx.NewMany(s.scope, taskctx.FullSlab)
		}
		c.ctx, t.contexts = &t.contexts[0], t.contexts[1:]
	}
	if s.gate != nil {
		s.gate.keys.swap(p)
	}
	if t.advance() {
		t.forWorker.Ring()
		return true
	}
	if s.gate != nil {
		s.gate.keys.swap(p)
	}
	c.input, c.ctx = *new(T), nil
	return false
}

// runSprint releases the lock, and runs tasks until it needs the lock again. If that is for a
// task's result, it leaves that in w as run would.
func (s *stage[T, R]) runSprint(w *worker[T, R], slot *slots.Slot) {
	t := s.sprint
	t.members++
	w.track = t
	s.unlock()
	for !t.isClosed() {
		var began time.Duration
		if s.gauges != nil {
			began = s.now()
		}
		ran, more := s.runRow(w, slot)
		if ran && s.gauges != nil {
			w.took = s.now() - began
			break
		}
		jitter.Step()
		if !more || ran && t.watched.Load() && t.isDrained() {
			break
		}
		t.forDriver.Ring()
		slot.Idle(&t.forWorker)
	}
	if t.crew > 1 { // another may have to hear of the closing, or of items that this one leaves
		t.forWorker.Ring()
	}
}

// runRow runs tasks until none is waiting, which is the only case in which it reports more. It is called
// without the lock.
func (s *stage[T, R]) runRow(w *worker[T, R], slot *slots.Slot) (ran, more bool) {
	t, plain, mortal := w.track, s.Plain, s.job.Mortal()
	for {
		// In this order, no item starts that was pulled after a pause or a cancellation.
		i, waiting := t.peek()
		switch {
		case !slot.Undisturbed() || mortal && s.job.Doomed():
			return ran, false
		case waiting <= 0:
			return ran, !t.isClosed()
		case t.crew > 1 && t.share(i, waiting), !t.claim(i):
			continue
		}
		var (
			began time.Duration
			value R
			err   error
		)
		c, timed := t.at(i), isSprintSample(i)
		if timed {
			began = s.now()
		}
		input := take(&c.input)
		w.item.index, w.running = i, true
		if plain != nil {
			value = plain(input)
		} else {
			s.job.Relabel()
			value, err = s.Fallible(c.ctx, input)
		}
		if timed {
			t.sample.Store(int64(s.now() - began))
		}
		if c.output, c.order = value, t.finished.Load(); err != nil || !t.finish(&c.mark, i) {
			w.item.value, w.result = input, result[R]{value: take(&c.output), err: err, ctx: c.ctx, state: ready}
			if err != nil {
				s.judge(w)
			}
			w.running = false
			return true, false
		}
		w.running, ran = false, true
	}
}
