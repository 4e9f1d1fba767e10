package wake

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
)

// A Chime wakes one of the goroutines that wait for a change to some atomics. The waker makes the
// change and rings. A waiter looks again after each Await, and rings in turn if others may be concerned.
//
// Until a ring has been heard, more of them cost one load and wake nobody. No change is missed
// that way, since whoever hears the ring looks after that.
type Chime struct {
	rung atomic.Bool
	bell Bell
}

// Init prepares c.
func (c *Chime) Init() { c.bell = NewBell() }

// Ring reports whether the ring is a new one.
func (c *Chime) Ring() bool { return !c.rung.Load() && c.ring() }

func (c *Chime) ring() bool {
	if c.rung.Swap(true) {
		return false
	}
	jitter.Step()
	c.bell <- struct{}{}
	return true
}

// Await waits for a ring, which may be an old one.
func (c *Chime) Await() {
	<-c.bell
	jitter.Step()
	c.rung.Store(false)
}
