package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/sched"
)

// Receive yields the values of ch until it is closed. On a stage's driver, the
// stage's stop ends it at once.
func Receive[T any](ch <-chan T, yield func(T) bool) {
	d, r := driverOf(sched.Identify()), &receiver{stop: make(chan struct{})}
	if !d.join(r) {
		for v := range ch {
			if !yield(v) {
				return
			}
		}
		return
	}
	defer d.part(r)
	for !d.stopped() {
		var (
			v    T
			open bool
		)
		select {
		case v, open = <-ch:
		default:
			r.blocked.Store(true)
			select {
			case v, open = <-ch:
				r.blocked.Store(false)
			case <-r.stop:
				continue
			}
		}
		if !open || !yield(v) {
			return
		}
	}
	d.unwind()
}

// A receiver is the upstream of a loop over a channel.
type receiver struct {
	stop    chan struct{}
	blocked atomic.Bool
}

func (r *receiver) interrupt(error) { close(r.stop) }
func (r *receiver) outwait() bool   { return r.blocked.Load() }
