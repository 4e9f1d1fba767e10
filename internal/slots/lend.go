package slots

import (
	"github.com/claypoole/claypoole/internal/list"
)

// A lender is a running task that has used the library. While it waits, its slot serves
// the jobs on which it has a claim: those that it began or waits for, itself or through
// their sources. The pool is not charged for such a borrowed slot.
//
// A slot has a part in each pool from the task's up to the root. A borrower takes the
// parts that it has in common with the lender. For a subpool that the lender is not in, it
// needs room or a supplier (stall.go). A lender that is parked has no part at all (park.go).
//
// Invariants, under the tree's lock:
//   - borrowers[d] is s exactly if s.lenders[d] is this lender, and only while it waits.
//   - A claim whose job wants a slot is among its lender's appeals, or is stalled on a
//     pool that is full.
//   - It lends no part that it owes (debt.go).
type lender struct {
	Agent
	slot      *Slot // nil once the task has ended
	wait      *Wait // set while it waits
	borrowers []*Slot
	atRoot    [1]*Slot
	debts     list.List[debt]
	parking

	claims            list.List[claim]
	appeals           list.List[claim]
	stalled           list.List[claim] // on its own pools, while it is parked
	claimedOutside    bool             // it has had a claim outside its own pool
	searched, visited uint64           // see tree.searches

	link         list.Link[lender] // among the tree's lenders
	claimantLink list.Link[lender] // among its own job's tasks, once it has a claim
}

// A claim lets a lender's slot serve a job. It lasts until the job closes or the task ends.
type claim struct {
	lender     *lender
	job        *Job
	jobLink    list.Link[claim]
	lenderLink list.Link[claim]
	stallLink  list.Link[claim]
	stalledOn  *Pool
	queueLink  list.Link[claim] // among that pool's stalled claims, or else the lender's appeals
}

func (l *lender) claim(j *Job) {
	if l.slot == nil || !j.isOpen {
		return
	}
	if c := l.claims.Back(); c != nil && (c.job == j || !j.claims.Empty() && (j.claims.Front().lender == l || j.claims.Back().lender == l)) {
		return // a second claim would do no harm, but they must not pile up
	}
	c := &claim{lender: l, job: j}
	j.claims.Push(&c.jobLink, c)
	l.claims.Push(&c.lenderLink, c)
	if !l.claimantLink.Listed() {
		l.slot.job.claimants.Push(&l.claimantLink, l)
	}
	l.claimedOutside = l.claimedOutside || !j.pool.within(l.pool)
	if j.wantsSlot() {
		c.appeal()
	}
	if j.parked.Load() > 0 {
		l.parkedClaims++
		l.notify()
	}
	j.appealNestedStalls()
}

func (c *claim) drop() {
	c.job.claims.Remove(&c.jobLink)
	c.lender.claims.Remove(&c.lenderLink)
	if c.job.parked.Load() > 0 {
		c.lender.parkedClaims--
	}
	if c.stalledOn != nil {
		c.lender.notify() // see serveAppeals
	}
	c.unqueue()
}

func (c *claim) unqueue() {
	if p := c.stalledOn; p != nil {
		p.stalled.Remove(&c.queueLink)
		c.lender.stalled.Remove(&c.stallLink)
		p.stalls--
		c.stalledOn = nil
	} else {
		c.lender.appeals.Remove(&c.queueLink)
	}
}

func (c *claim) enqueue() {
	c.unqueue()
	c.lender.appeals.Push(&c.queueLink, c)
}

// appeal tells those who may lend to the job that it wants a slot.
func (j *Job) appeal() {
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		if !c.queueLink.Listed() {
			c.appeal()
		}
	}
}

func (c *claim) appeal() {
	c.enqueue()
	c.lender.notify()
}

func (l *lender) canLend(depth int) bool {
	return l.wait != nil && !l.slot.parked && l.borrowers[depth] == nil && !l.owes(depth)
}

// canServe reports whether l may find its claims a slot. A parked lender has none to lend,
// but can get them a free one even during a pause.
func (l *lender) canServe() bool { return l.canLend(0) || l.slot.parked }

// notify follows a change after which l may have something to lend, or have to park. It has
// dispatch call lend.
func (l *lender) notify() {
	if (l.wait != nil || l.slot.parked) && !l.link.Listed() {
		l.pool.lenders.Push(&l.link, l)
	}
}

// lend puts the idle parts of the slot to use.
func (l *lender) lend() {
	l.serveAppeals()
	if (l.claimedOutside || l.pinned) && l.mayUnstall() {
		l.eachNestedClaim(l.pool.nextSearch(), func(c *claim) bool {
			if c.stalledOn != nil {
				c.retry()
			}
			return l.mayUnstall()
		})
	}
	if l.mustPark() {
		l.park()
	}
}

// serveAppeals serves the jobs in turn, until the slot is in use. Nested work has no other slot
// to count on, so neither priorities nor a pause hold it back here.
func (l *lender) serveAppeals() {
	for l.canServe() && !l.appeals.Empty() {
		c := l.appeals.Front()
		c.unqueue()
		if full := l.lendTo(c.job); full != nil {
			if c.stall(full); full.parent == nil {
				return // so would all the others, until this one is retried or dropped
			}
		} else if c.job.wantsSlot() {
			c.enqueue()
		}
	}
}

// lendTo grants the job a borrowed slot if it wants one, or returns the pool that is too full.
func (l *lender) lendTo(j *Job) (full *Pool) {
	if !j.entry.inLine() && !j.blocked.Empty() {
		j.pool.admit(j.blocked.Front())
	}
	if !j.entry.inLine() {
		return nil
	}
	lenders, own := make([]*lender, 0, 4), l.pool // which needs no allocation unless the pool lies deep
	for range j.pool.depth + 1 {
		lenders = append(lenders, nil)
	}
	for p := j.pool; p != nil; p = p.parent {
		for own.depth > p.depth {
			own = own.parent
		}
		if own == p && l.canLend(p.depth) {
			lenders[p.depth] = l
		} else if p.full() {
			if p.parent == nil && p.pins == 0 {
				return p // l is parked, and whoever could supply it will park too
			}
			if lenders[p.depth] = l.supplier(p.nextSearch(), p); lenders[p.depth] == nil {
				return p
			}
		}
	}
	j.grant(lenders)
	return nil
}

// goOn lets the task go on at once, unless it is parked. The pools are charged for what it has lent, so the next
// task to end gives its slot back, as after a Resize.
func (l *lender) goOn() {
	w := l.wait
	l.wait = nil
	if l.slot.parked {
		if !l.blocking {
			l.queueAfterWait(w)
		}
		return
	}
	charged := false
	for p := l.pool; p != nil; p = p.parent {
		s := l.borrowers[p.depth]
		switch {
		case s == nil:
		case s.link.Listed(): // no goroutine has taken it yet
			s.revoke()
		default:
			l.charge(p, s, w)
			charged = true
		}
	}
	if charged {
		l.pool.relist()
	}
}

// charge takes back l's part of p from the borrower s, as the wait w ends.
func (l *lender) charge(p *Pool, s *Slot, w *Wait) {
	l.borrowers[p.depth], s.lenders[p.depth] = nil, nil
	p.used++
	p.disturb()
	if !p.overfull() {
		return
	}
	if w.returnsSlot(p, s) {
		p.returning++
	}
	if !l.owes(p.depth) && !s.paysDebt() {
		l.owe(s, p)
	}
}

// isWanted reports whether j must give the slot back: another job waits for it, or a debt.
func (l *lender) isWanted(j *Job, depth int) bool {
	return l.owes(depth) || !l.appeals.Empty() && (l.appeals.Front().job != j || l.appeals.Back().job != j)
}

// end follows the end of the task.
func (l *lender) end() {
	l.passDebts()
	l.leaveAsGuest()
	for !l.claims.Empty() {
		l.claims.Front().drop()
	}
	l.slot.job.claimants.Remove(&l.claimantLink)
	l.slot = nil
}
