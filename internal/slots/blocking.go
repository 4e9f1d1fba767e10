package slots

import "context"

// Blocking calls wait without the calling task's slot, and then gets one again.
func Blocking(ctx context.Context, wait func() error) error {
	a := Identify()
	if a == nil || a.task == nil || a.task.pinned || !a.task.slot.park() {
		return wait()
	}
	defer a.task.slot.unpark(ctx)
	return wait()
}

// WithoutBlocking calls f, within which the calling task keeps its slot in Blocking.
func WithoutBlocking(f func()) {
	if a := Identify(); a != nil && a.task != nil {
		a.task.pinned = true
		defer func() { a.task.pinned = false }()
	}
	f()
}

// park gives the slot up, unless it has been.
func (s *Slot) park() bool {
	j, t := s.job, s.job.pool.tree
	t.mu.Lock()
	defer t.unlock()
	if s.parked {
		return false
	}
	s.parked = true
	for p := j.pool; p != nil; p = p.parent {
		s.nest.surrender(p)
	}
	if j.stream != nil {
		t.later(func() { j.stream.owner.Parked(1) })
	}
	return true
}

// unpark waits for a slot. Once ctx has ended the task goes on without a free one.
func (s *Slot) unpark(ctx context.Context) {
	j, t := s.job, s.job.pool.tree
	t.mu.Lock()
	s.ticket, s.resumed = t.nextTicket(), make(chan struct{})
	j.resumers.Push(&s.jobLink, s)
	j.relist()
	t.dispatch()
	if s.parked {
		t.disturb()
		t.unlock()
		select {
		case <-s.resumed:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	if s.parked {
		s.parked = false
		j.resumers.Remove(&s.jobLink)
		s.nest.goOn()
		j.relist()
	}
	t.unlock()
	if j.stream != nil {
		j.stream.owner.Parked(-1)
	}
}
