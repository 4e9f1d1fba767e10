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

// park gives the slot up, unless it has been. A borrowed one goes back to its lender.
func (s *Slot) park() bool {
	j, t := s.job, s.job.pool.tree
	t.mu.Lock()
	defer t.unlock()
	if s.parked {
		return false
	}
	s.parked = true
	s.nest.passDebt()
	s.vacate()
	for _, c := range s.nest.claims.Values() {
		s.nest.passClaim(t.nextSearch(), c.job)
	}
	if j.stream != nil {
		t.later(func() { j.stream.Parked(1) })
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
		s.occupy(nil)
		j.relist()
		t.disturb()
	}
	for _, c := range s.nest.claims.Values() {
		s.nest.inheritClaims(c.job) // passClaim has stepped over this task meanwhile
	}
	t.unlock()
	if j.stream != nil {
		j.stream.Parked(-1)
	}
}

// passClaim gives a claim on j to the nearest tasks that may lend to l's own job. In Blocking l
// has nothing to lend, and the slot that it gave up may be one of theirs.
func (l *lender) passClaim(search uint64, j *Job) {
	if l.passed == search {
		return
	}
	l.passed = search
	for c := l.slot.job.claims.Front(); c != nil; c = c.jobLink.Next() {
		if c.lender.slot.parked {
			c.lender.passClaim(search, j)
		} else {
			c.lender.claimOnce(j)
		}
	}
}

// inheritClaims is passClaim for a lender that comes to j after its tasks have entered Blocking.
func (l *lender) inheritClaims(j *Job) {
	for task := j.nests.Front(); task != nil; task = task.nestLink.Next() {
		for c := task.claims.Front(); c != nil && task.slot.parked; c = c.lenderLink.Next() {
			l.claimOnce(c.job)
		}
	}
}

// claimOnce is claim, with a full search for a claim that l has already.
func (l *lender) claimOnce(j *Job) {
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		if c.lender == l {
			return
		}
	}
	l.claim(j)
}
