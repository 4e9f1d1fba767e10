package slots

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/wake"
)

// idling lets a stream wait in its slot for its next task, which spares it a visit to the pool. It keeps
// no other work out, since a full pool takes such a slot back. The worker is not woken for that. It
// finds the slot disturbed whenever it wakes, and Keep then reports false.
//
// The worker sets idle, and then looks for a disturbance. Whoever wants a slot makes one, and then
// looks at idle. So one of them sees the other.
//
// Invariant: a slot whose worker may wait in Idle without another call of Keep is among the tree's idlers.
type idling struct {
	idle      atomic.Bool
	listed    bool // among the idlers, as far as the worker knows
	reclaimed bool // the tree's lock guards this and the link
	idlerLink list.Link[Slot]
}

// MayIdle reports whether Idle may be called: the slot is not borrowed, and nothing has disturbed it.
func (s *Slot) MayIdle() bool { return s.charged && s.Undisturbed() }

// Idle waits for the chime, unless the slot is disturbed. No task may start after it until Undisturbed
// or Keep has reported true.
func (s *Slot) Idle(until *wake.Chime) {
	if !s.listed {
		t := s.job.pool.tree
		t.mu.Lock()
		t.idlers.Push(&s.idlerLink, s)
		t.mu.Unlock()
		s.listed = true
	}
	s.idle.Store(true)
	jitter.Step()
	if s.Undisturbed() {
		until.Await()
	}
	s.idle.Store(false)
}

// reclaimIdle follows a disturbance, and takes back idle slots until their pools have room. If it has
// taken any, dispatch calls it again once the line has had those.
func (t *tree) reclaimIdle() {
	t.reclaimDue = false
	for s := t.idlers.Front(); s != nil; {
		next := s.idlerLink.Next()
		if s.job.pool.room() == 0 && s.idle.CompareAndSwap(true, false) {
			s.release()
			s.reclaimed, t.reclaimDue = true, true
		} else if !s.idle.Load() { // it is disturbed, so it calls Keep before it idles again
			t.idlers.Remove(&s.idlerLink)
		}
		s = next
	}
}
