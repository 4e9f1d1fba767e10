package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/jitter"
)

// An intake lets the driver of a plain stage add items without the lock.
//
// Under the lock the driver is given credit: a number of pulls that the buffer and the backlog
// allow, and the free end of the waiting queue to put the items in. It publishes each with
// one store. Whoever takes the lock next absorbs them, so other code never sees the intake.
//
// That is enough while a worker is sure to take the lock: one is on its way, or is busy with
// tiny tasks. Whoever ends that, or sets the cutoff, raises the alert and then absorbs. The
// driver publishes and then looks at the alert, and takes the lock if it is raised. So one of
// them sees the other, and no item is left unnoticed.
type intake[T any] struct {
	// These are written under the lock, by the driver or by whoever wakes it.
	free   fifo.End[item[T]]
	credit int64
	base   int64 // published, when the credit was given
	first  int64 // pulled, at that time

	used      int64 // of the credit; the driver's own
	published atomic.Int64
	alert     atomic.Bool

	// The lock guards these.
	absorbed int64
	stale    bool // the credit may be too high
}

// offer publishes v if there is credit for it and for the next pull.
func (in *intake[T]) offer(v T) bool {
	used := in.used
	if used+1 >= in.credit {
		return false
	}
	it := in.free.At(int(used))
	it.value, it.index = v, in.first+used
	in.used = used + 1
	jitter.Step()
	in.published.Store(in.base + used + 1)
	jitter.Step()
	return true
}

// openIntake gives the driver its credit. The first items always take the lock, so a short
// stream never pays for an intake.
func (s *stage[T, R]) openIntake() {
	in := &s.intake
	if s.gate != nil || s.budget != nil || s.parked > 0 || s.cutoff != noCutoff || !s.isUnderWay() || s.isWeighingDue() {
		return
	}
	s.waiting.Lend(&in.free)
	in.credit = min(s.room(), int64(in.free.Len)+1)
	in.base, in.first, in.used, in.stale = in.absorbed, s.pulled, 0, false
}

func (s *stage[T, R]) absorb() {
	in := &s.intake
	n := in.published.Load() - in.absorbed
	if n == 0 {
		return
	}
	if s.cutoff == noCutoff {
		s.waiting.Commit(int(n))
		s.count(n)
		in.absorbed += n
		return
	}
	for range n {
		it := in.free.At(int(in.absorbed - in.base))
		s.skip(it.value)
		*it = item[T]{}
		in.absorbed++
	}
}

// raiseAlert makes the driver take the lock for its next item.
func (s *stage[T, R]) raiseAlert() {
	if in := &s.intake; in.credit > 1 && !in.alert.Load() {
		in.alert.Store(true)
		jitter.Step()
		s.absorb()
	}
}

// distrustCredit follows a change that lowers the driver's room.
func (s *stage[T, R]) distrustCredit() {
	s.intake.stale = true
	s.raiseAlert()
}

func (s *stage[T, R]) lowerAlert() {
	if in := &s.intake; in.alert.Load() && !in.stale && s.cutoff == noCutoff {
		in.alert.Store(false)
	}
}
