package slots

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/wake"
)

// idling lets a stream wait in its slot for its next task, which spares it a visit to the pool. No
// other work can tell, since a full pool takes such a slot back.
//
// The worker sets idle, and then looks for a disturbance. Whoever wants a slot makes one, and then
// looks at idle. So one of them sees the other. The slot belongs to the one who clears idle.
type idling struct {
	idle      atomic.Bool
	hasIdled  bool // the worker's own
	reclaimed bool // the tree's lock guards this and the link
	idlerLink list.Link[Slot]
}

// MayIdle reports whether Idle may be called: the slot is not borrowed, and nothing has disturbed it.
func (s *Slot) MayIdle() bool { return s.charged && s.Undisturbed() }

// Idle waits for the chime, unless the slot is disturbed. No task may start after it until Undisturbed
// or Keep has reported true.
func (s *Slot) Idle(until *wake.Chime) {
	if !s.hasIdled {
		t := s.job.pool.tree
		t.mu.Lock()
		t.idlers.Push(&s.idlerLink, s)
		t.mu.Unlock()
		s.hasIdled = true
	}
	s.idle.Store(true)
	jitter.Step()
	if s.Undisturbed() {
		until.Await()
	}
	if !s.idle.Swap(false) {
		s.seen--
	}
}

// reclaimIdle takes back the idle slots of the pools that have no room.
func (t *tree) reclaimIdle() {
	t.reclaimDue = false
	for s := t.idlers.Front(); s != nil; {
		next := s.idlerLink.Next()
		if s.job.pool.room() == 0 && s.idle.CompareAndSwap(true, false) {
			s.release()
			s.reclaimed = true
		}
		s = next
	}
}
