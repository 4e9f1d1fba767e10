package slots

import "context"

// Blocking calls wait without the calling task's slot, and then gets one again.
func Blocking(ctx context.Context, wait func() error) error {
	a := Identify()
	if a == nil || a.task == nil || a.task.blocking || a.task.pinned {
		return wait()
	}
	l := a.task
	l.pool.mu.Lock()
	l.blocking = true
	l.park()
	l.pool.unlock()
	defer func() {
		l.pool.mu.Lock()
		l.blocking = false
		l.queue(rank{resuming: true, ticket: l.pool.nextTicket()})
		if l.pool.dispatch(); l.slot.parked {
			l.awaitSlot(ctx)
		}
		l.finishParking()
	}()
	return wait()
}

// WithoutParking calls f, within which the calling task never parks.
func WithoutParking(f func()) {
	if a := Identify(); a != nil && a.task != nil {
		a.task.pin(1)
		defer a.task.pin(-1)
	}
	f()
}

func (l *lender) pin(change int) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.pinned = change > 0
	l.pool.pins += change
}
