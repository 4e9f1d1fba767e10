package slots

import "github.com/claypoole/claypoole/internal/list"

// A lender is a running task that has used the library. While it waits, its slot serves
// the jobs on which it has a claim: those that it began or waits for, itself or through
// their sources. The pool is not charged for such a borrowed slot.
//
// A slot has a part in each pool from the task's up to the root. A borrower takes the
// parts that it has in common with the lender. For a subpool that the lender is not in, it
// needs room, or the part of a task that waits for the lender in turn.
//
// Invariants, under the tree's lock:
//   - borrowers[d] is s exactly if s.lenders[d] is this lender, and only while it waits.
//   - A claim whose job wants a slot is among its lender's appeals, or is stalled on a
//     pool that is full.
//   - A lender in debt lends nothing.
type lender struct {
	Agent
	slot      *Slot // nil once the task has ended
	wait      *Wait // set while it waits
	borrowers []*Slot
	atRoot    [1]*Slot
	claims    list.List[claim]
	appeals   list.List[claim]
	outward   bool  // it has had a claim outside its own pool
	owes      *Slot // the borrower that was still running when it went on over the size
	searched  uint64

	link     list.Link[lender] // among the tree's lenders
	debtLink list.Link[lender]
}

// A claim lets a lender's slot serve a job. It lasts until the job closes or the task ends.
type claim struct {
	lender     *lender
	job        *Job
	jobLink    list.Link[claim]
	lenderLink list.Link[claim]
	queue      *list.List[claim] // the lender's appeals, or a pool's stalled claims
	queueLink  list.Link[claim]
}

func (l *lender) claim(j *Job) {
	if l.slot == nil || !j.isOpen {
		return
	}
	if !j.claims.Empty() && (j.claims.Front().lender == l || j.claims.Back().lender == l) {
		return
	}
	c := &claim{lender: l, job: j}
	j.claims.Push(&c.jobLink, c)
	l.claims.Push(&c.lenderLink, c)
	if !j.pool.within(l.pool) {
		l.outward = true
		l.becameIdle()
	}
	if j.wantsSlot() {
		c.appeal()
	}
}

func (c *claim) drop() {
	c.job.claims.Remove(&c.jobLink)
	c.lender.claims.Remove(&c.lenderLink)
	c.moveTo(nil)
}

func (c *claim) moveTo(queue *list.List[claim]) {
	if c.queue != nil {
		c.queue.Remove(&c.queueLink)
	}
	if c.queue = queue; queue != nil {
		queue.Push(&c.queueLink, c)
	}
}

// appeal tells those who may lend to the job that it wants a slot.
func (j *Job) appeal() {
	for c := j.claims.Front(); c != nil; c = c.jobLink.Next() {
		if c.queue == nil {
			c.appeal()
		}
	}
}

func (c *claim) appeal() {
	c.moveTo(&c.lender.appeals)
	c.lender.notify()
}

func (l *lender) canLend(depth int) bool {
	return l.wait != nil && l.borrowers[depth] == nil && l.owes == nil
}

// notify has dispatch call lend.
func (l *lender) notify() {
	if l.canLend(0) && !l.link.Listed() {
		l.pool.lenders.Push(&l.link, l)
	}
}

// becameIdle follows a change after which l may have a part of its slot to lend.
func (l *lender) becameIdle() {
	l.notify()
	if !l.outward {
		return
	}
	for p := l.pool; p.parent != nil; p = p.parent {
		for c := p.stalled.Front(); c != nil && l.canLend(p.depth); c = c.queueLink.Next() {
			if c.lender.supplier(p) != nil {
				defer c.appeal() // it would leave the list that is being walked
			}
		}
	}
}

// lend serves the appeals in turn, until the slot is in use.
func (l *lender) lend() {
	for l.canLend(0) && !l.appeals.Empty() {
		c := l.appeals.Front()
		c.moveTo(nil)
		if full := l.lendTo(c.job); full != nil {
			c.moveTo(&full.stalled)
		} else if c.job.wantsSlot() {
			c.moveTo(&l.appeals)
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
	lenders, own := make([]*lender, j.pool.depth+1), l.pool
	for p := j.pool; p != nil; p = p.parent {
		for own.depth > p.depth {
			own = own.parent
		}
		if own == p && l.canLend(p.depth) {
			lenders[p.depth] = l
		} else if p.full() {
			if lenders[p.depth] = l.supplier(p); lenders[p.depth] == nil {
				return p
			}
		}
	}
	j.grant(lenders)
	return nil
}

// supplier returns a task that can lend its part of p: l, or one that waits for l's job,
// and so on.
func (l *lender) supplier(p *Pool) *lender {
	p.searches++
	return l.search(p)
}

func (l *lender) search(p *Pool) *lender {
	if l.searched == p.searches {
		return nil
	}
	if l.searched = p.searches; l.pool.within(p) && l.canLend(p.depth) {
		return l
	}
	for c := l.slot.job.claims.Front(); c != nil; c = c.jobLink.Next() {
		if found := c.lender.search(p); found != nil {
			return found
		}
	}
	return nil
}

func (p *Pool) gainedRoom() {
	if !p.stalled.Empty() && !p.unstallLink.Listed() {
		p.roomier.Push(&p.unstallLink, p)
	}
}

func (p *Pool) unstallOne() {
	c := p.stalled.Front()
	if c == nil || p.full() {
		p.roomier.Remove(&p.unstallLink)
		return
	}
	c.moveTo(&c.lender.appeals)
	c.lender.lend()
}

// resume lets the task go on at once. The pools are charged for what it has lent, so the
// next task to end gives its slot back, as after a Resize.
func (l *lender) resume() {
	l.wait = nil
	for depth, s := range l.borrowers {
		if s == nil || l.borrowers[depth] == nil {
			continue
		}
		if s.link.Listed() {
			s.revoke()
			continue
		}
		p := l.pool.ancestor(depth)
		l.borrowers[depth], s.lenders[depth] = nil, nil
		p.used++
		p.relist()
		p.disturb()
		if p.overfull() && l.owes == nil && s.debtor == nil {
			l.owes, s.debtor = s, l
			p.debtors.Push(&l.debtLink, l)
		}
	}
}

// repay follows the end of a task on s. It clears the debt of the lender that s was
// borrowed from, or else the oldest, if that one's pools are within their size again.
func (s *Slot) repay() {
	l := s.debtor
	if l == nil {
		if l = s.job.pool.debtors.Front(); l == nil {
			return
		}
		for p := l.pool; p != nil; p = p.parent {
			if p.overfull() {
				return
			}
		}
	}
	l.clearDebt()
	l.becameIdle()
}

func (l *lender) clearDebt() {
	if l.owes != nil {
		l.pool.debtors.Remove(&l.debtLink)
		l.owes.debtor, l.owes = nil, nil
	}
}

// end follows the end of the task.
func (l *lender) end() {
	l.clearDebt()
	for !l.claims.Empty() {
		l.claims.Front().drop()
	}
	l.slot = nil
}
