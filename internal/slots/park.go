package slots

// parking is the state of a task that gives its slot up.
//
// A task parks in three cases:
//   - It calls Blocking.
//   - It is left idle while it has a claim on the job of a parked task. That one may be waiting for any
//     work of the pool, which would never start if every slot were held by those who wait for it.
//   - It is a guest (guest.go) and waits again, while its pool is still over its size.
//
// A parked task queues for a slot before it goes on. One whose wait for other work has just ended
// goes first, and guest.go tells how long it may be kept.
//
// Invariants:
//   - A parked task has no borrower and no debt, and no pool is charged for it.
//   - A lender's parkedClaims counts its claims on jobs that have a parked task.
type parking struct {
	parkedClaims int
	parkings     int // of which its stream has been told
	rank         rank
	resumed      chan struct{}
	pinned       bool // see WithoutParking
	blocking     bool // it is in Blocking
	guestState
}

func (l *lender) park() {
	s, j := l.slot, l.slot.job
	l.passDebts()
	l.leaveAsGuest()
	s.vacate()
	s.parked = true
	j.countParked(1)
	l.notify()
	if j.stream != nil {
		l.parkings++
		j.pool.later(func() { j.stream.owner.Parked(1) })
	}
}

func (j *Job) countParked(change int32) {
	if now := j.parked.Add(change); (now > 0) == (now-change > 0) {
		return
	}
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		c.lender.parkedClaims += int(change)
		c.lender.notify()
	}
}

// mustPark reports whether a task that waits has to give its slot up.
func (l *lender) mustPark() bool {
	if l.wait == nil || l.slot.parked || l.pinned || l.parkedClaims == 0 {
		return false
	}
	for _, s := range l.borrowers {
		if s != nil {
			return false
		}
	}
	return true
}

// queue asks for a slot for a parked task, unless it has asked.
func (l *lender) queue(r rank) {
	s, j := l.slot, l.slot.job
	if s.jobLink.Listed() {
		return
	}
	l.rank, l.resumed = r, make(chan struct{})
	if first := j.resumers.Front(); first != nil && r.before(first.holder.rank) {
		j.resumers.PushFront(&s.jobLink, s)
	} else {
		j.resumers.Push(&s.jobLink, s)
	}
	j.relist()
	j.pool.disturb()
}

// regainSlot gives a task that has queued a slot. It is charged to each pool for which lenders names nobody.
func (l *lender) regainSlot(lenders []*lender) {
	s, j := l.slot, l.slot.job
	j.resumers.Remove(&s.jobLink)
	l.setRefusedBy(nil)
	l.setHopeful(false)
	s.parked = false
	s.occupy(lenders)
	j.countParked(-1)
	for !l.stalled.Empty() { // it can serve them itself now
		l.stalled.Front().appeal()
	}
	l.notify()
	close(l.resumed)
}

// awaitSlot releases the lock until the task, which has queued, has a slot. It gives up at cut,
// which may be nil.
func (l *lender) awaitSlot(cut Interrupt) {
	l.pool.unlock()
	defer l.pool.mu.Lock()
	var stopped <-chan struct{}
	if cut != nil {
		stopped = cut.Done()
	}
	select {
	case <-l.resumed:
	case <-stopped:
	}
}

// finishParking lets the task go on, without a free slot if it has none. It releases the lock.
func (l *lender) finishParking() {
	j, t := l.slot.job, l.pool.tree
	if l.slot.parked {
		l.enterAsGuest()
	}
	parkings := l.parkings
	l.parkings = 0
	t.unlock()
	if parkings > 0 {
		j.stream.owner.Parked(-parkings)
	}
}
