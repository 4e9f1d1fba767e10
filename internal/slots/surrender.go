package slots

// A task in Blocking has surrendered its slot, and may be waiting for any work of the pool. So
// whoever waits for that task must not sit on an idle slot: once its own work needs none, it
// surrenders too, and so on upwards. It takes a slot again when it goes on, as it would if its
// own were still lent.
//
// Invariants:
//   - A task lacks a part of its slot only while it waits or is in Blocking. That part is
//     neither charged nor borrowed.
//   - A claim is among its lender's heldUp exactly while a task of its job lacks a part.

// surrender gives the task's part of p back to where it came from.
func (l *lender) surrender(p *Pool) {
	l.passDebt()
	if l.lacking == nil {
		l.lacking = make([]bool, len(l.borrowers))
		l.slot.job.countLacking(1)
	}
	l.lacking[p.depth] = true
	l.notify()
	l.slot.release(p)
	p.relist()
	l.slot.debtor.clearDebt()
}

func (l *lender) lacks(depth int) bool { return l.lacking != nil && l.lacking[depth] }

// regain records that the task has all of its slot again, with which it can serve its stalled claims.
func (l *lender) regain() {
	if l.lacking == nil {
		return
	}
	l.lacking = nil
	l.slot.job.countLacking(-1)
	for c := l.claims.Front(); c != nil; c = c.lenderLink.Next() {
		if c.stalledOn != nil {
			c.enqueue()
		}
	}
}

func (j *Job) countLacking(change int32) {
	was := j.lacking > 0
	if j.lacking += change; was == (j.lacking > 0) {
		return
	}
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		if was {
			c.lender.heldUp.Remove(&c.heldLink)
		} else {
			c.holdUp()
		}
	}
}

func (c *claim) holdUp() {
	c.lender.heldUp.Push(&c.heldLink, c)
	c.lender.notify()
}

// surrenderIdle gives up the idle parts that the task has in common with the jobs that hold it up.
func (l *lender) surrenderIdle() {
	for c := l.heldUp.Front(); c != nil && (l.canLend(0) || l.canLend(l.pool.depth)); c = c.heldLink.Next() {
		for p := l.pool; p != nil; p = p.parent {
			if l.canLend(p.depth) && c.job.pool.within(p) {
				l.surrender(p)
			}
		}
	}
}

// repay precedes a wait of a task that went on without a free slot. It has nothing to lend of a
// pool that is still over its size.
func (l *lender) repay() {
	l.overdrawn = false
	for p := l.pool; p != nil; p = p.parent {
		if p.overfull() && l.canLend(p.depth) {
			l.surrender(p)
		}
	}
}
