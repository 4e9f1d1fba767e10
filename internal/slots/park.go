package slots

import "github.com/claypoole/claypoole/internal/wake"

// parking is the state of a task that gives its slot up.
//
// A task parks in Blocking, or because it is left idle while it has a claim on the job of a
// parked task. That one may be waiting for any work of the pool, which would never start if
// every slot were held by those who wait for it.
//
// A parked task queues for a slot before it goes on. One whose wait has just ended goes first,
// and so gets the slot of the task that ended it.
//
// Invariants:
//   - A parked task has no borrower and no debt, and no pool is charged for it.
//   - A lender's heldUp counts its claims on jobs that have a parked task.
type parking struct {
	heldUp    int
	parkings  int // of which its stream has been told
	rank      rank
	resumed   chan struct{}
	overdrawn bool // it has gone on without a free slot
	guest     bool // see admitOverSize
	pinned    bool // see WithoutBlocking
	blocking  bool // it is in Blocking
}

func (l *lender) park() {
	s, j := l.slot, l.slot.job
	l.passDebts()
	l.setGuest(false)
	s.vacate()
	s.parked, l.overdrawn = true, false
	j.countParked(1)
	l.notify()
	if j.stream != nil {
		l.parkings++
		j.pool.later(func() { j.stream.owner.Parked(1) })
	}
}

func (j *Job) countParked(change int32) {
	was := j.parked > 0
	if j.parked += change; was == (j.parked > 0) {
		return
	}
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		c.lender.heldUp += int(change)
		c.lender.notify()
	}
}

// mustPark reports whether a task that waits has to give its slot up.
func (l *lender) mustPark() bool {
	if l.wait == nil || l.slot.parked || l.pinned || l.heldUp == 0 {
		return false
	}
	for _, s := range l.borrowers {
		if s != nil {
			return false
		}
	}
	return true
}

// repay precedes a wait of a task that went on without a free slot. It has none to lend while
// a pool is still over its size.
func (l *lender) repay() {
	l.overdrawn = false
	for p := l.pool; p != nil; p = p.parent {
		if p.overfull() && !l.pinned {
			l.park()
			return
		}
	}
}

// queue asks for a slot for a parked task, unless it has asked.
func (l *lender) queue(r rank) {
	s, j := l.slot, l.slot.job
	if s.jobLink.Listed() {
		return
	}
	l.rank, l.resumed = r, make(chan struct{})
	if first := j.resumers.Front(); first != nil && r.before(first.nest.rank) {
		j.resumers.PushFront(&s.jobLink, s)
	} else {
		j.resumers.Push(&s.jobLink, s)
	}
	j.relist()
	j.pool.disturb()
}

// resume gives a task that has queued a slot. It is charged to each pool for which lenders names nobody.
func (l *lender) resume(lenders []*lender) {
	s, j := l.slot, l.slot.job
	j.resumers.Remove(&s.jobLink)
	s.parked = false
	s.occupy(lenders)
	j.countParked(-1)
	for !l.stalled.Empty() { // it can serve them itself now
		l.stalled.Front().appeal()
	}
	l.notify()
	close(l.resumed)
}

// unpark releases the lock, and returns once the task has a slot. If impatient is closed first,
// the task goes on without a free one.
func (l *lender) unpark(impatient <-chan struct{}) {
	s, j, t := l.slot, l.slot.job, l.pool.tree
	t.dispatch()
	if s.parked && !wake.Received(impatient) {
		t.unlock()
		select {
		case <-l.resumed:
		case <-impatient:
		}
		t.mu.Lock()
	}
	if s.parked {
		l.resume(nil)
		l.overdrawn, j.overdrawn = true, true
		j.relist()
		t.disturb()
	}
	parkings := l.parkings
	l.parkings = 0
	t.unlock()
	if parkings > 0 {
		j.stream.owner.Parked(-parkings)
	}
}

// expectsSlot reports whether the wait was ended by a task whose slot is about to come free.
func (w *Wait) expectsSlot() bool {
	j := w.job
	return (w.untilClosed != nil || w.offered.Load()) && j.pool.tree == w.task.pool.tree && !j.overdrawn
}

// admitOverSize reports whether a parked task that has waited for j, which may be nil, goes on
// without a free slot. Unless a context has ended, a pool passes its size for no more such
// guests than its size.
func (l *lender) admitOverSize(j *Job) bool {
	if j != nil && j.Doomed() {
		return true
	}
	for p := l.pool; p != nil; p = p.parent {
		if p.guests >= p.size.Load() && p.overfull() {
			return false
		}
	}
	l.setGuest(true)
	return true
}

func (l *lender) setGuest(guest bool) {
	if l.guest == guest {
		return
	}
	l.guest = guest
	for p := l.pool; p != nil; p = p.parent {
		if guest {
			p.guests++
		} else {
			p.guests--
		}
	}
}
