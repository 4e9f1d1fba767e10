package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/wake"
)

// A lingerer is the one worker of tiny tasks, while it keeps its slot and waits for the
// driver. That spares the pool a visit for every few items. The pace's timer ends the wait
// within a tick.
//
// The worker sets asleep and then absorbs the intake. The driver publishes an item and then
// looks at asleep. So one of them sees the other.
type lingerer struct {
	asleep atomic.Bool
	bell   wake.Bell // made before asleep is first set
}

func (l *lingerer) wake() {
	if l.asleep.Load() && l.asleep.CompareAndSwap(true, false) {
		jitter.Step()
		l.bell.Ring()
	}
}

func (s *stage[T, R]) mayLinger() bool {
	return s.pace.tiny && s.driver != gone && s.cutoff == noCutoff
}

// linger releases the lock until there may be an item. It reports whether the slot may be kept.
func (s *stage[T, R]) linger(slot *slots.Slot) bool {
	l := &s.lingerer
	if l.bell == nil {
		l.bell = wake.NewBell()
	}
	l.asleep.Store(true)
	jitter.Step()
	s.absorb()
	s.unlock() // which wakes this worker at once if that has brought an item
	<-l.bell
	keep := slot.Keep()
	s.lock()
	return keep
}
