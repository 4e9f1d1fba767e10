package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
)

// A budget bounds the cost of the items that are admitted and not yet handled. The sums may
// wrap, since only their difference is used.
//
// The plain fields are the driver's. It writes outside under the stage's lock, and while that is
// set, others may read the rest there.
type budget struct {
	limit             int64
	charged, admitted int64
	released, handled atomic.Int64 // a part of the reader's progress

	outside bool // the driver holds an item that does not fit yet
	wanted  int64
}

func newBudget(limit int64, given bool) *budget {
	if !given {
		return nil
	}
	return &budget{limit: limit}
}

func checkedCost(cost int64) int64 {
	if cost < 0 {
		fault.Misuse("WithBudget: the cost of an item is %d, and must not be negative", cost)
	}
	return cost
}

// fits reports whether an item of this cost may be admitted. b may be nil.
func (b *budget) fits(cost int64) bool {
	return b == nil || b.admitted == b.handled.Load() || cost <= b.limit-(b.charged-b.released.Load())
}

// add begins the charge for an item. b may be nil.
func (b *budget) add(cost int64) {
	if b != nil {
		b.charged += cost
		b.admitted++
	}
}

// release ends the charge for an item. The lock may be held or not, and b may be nil.
func (b *budget) release(cost int64) {
	if b != nil {
		b.released.Add(cost)
		b.handled.Add(1)
	}
}

// charge releases the lock until an item of this cost fits, or is no longer wanted.
func (s *stage[T, R]) charge(cost int64) {
	b := s.budget
	b.outside, b.wanted = true, cost
	for s.holdup() != free {
		s.sleep()
		s.lockAndBook()
	}
	b.outside = false
	b.add(cost)
}
