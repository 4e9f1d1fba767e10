package slots

// A claim stalls when its job is in a full pool of which the lender has no part: a subpool that
// the lender is not in, or any pool while it is parked. It is tried again when that pool has room, or
// when it may have gained a supplier: a task in the pool that waits for the lender's job, directly
// or through other tasks. Without suppliers, nesting from a subpool to its parent and back would hang.
//
// The search for a supplier is skipped where it cannot succeed. A task's nested work can stall on that
// task's own subpool only by way of another pool, so only a lender that has claimed outside it searches that
// work. On the root, a would-be supplier parks instead, and so frees a slot. One that is pinned, as a task
// is in OnError, cannot. So the root is searched only while the tree has pins.

func (c *claim) stall(full *Pool) {
	c.unqueue()
	c.stalledOn = full
	full.stalled.Push(&c.queueLink, c)
	if c.lender.pool.within(full) {
		c.lender.stalled.Push(&c.stallLink, c)
	}
	full.stalls++
}

func (c *claim) retry() {
	c.enqueue()
	c.lender.serveAppeals()
}

// gainedRoom follows a fall in p's used count, or a change to its size.
func (p *Pool) gainedRoom() {
	for !p.debts.Empty() && !p.overfull() {
		p.debts.Front().clear()
	}
	if !p.stalled.Empty() && !p.unstallLink.Listed() {
		p.roomier.Push(&p.unstallLink, p)
	}
	p.reviewGuests()
}

func (p *Pool) unstallOne() {
	if p.stalled.Empty() || p.full() {
		p.roomier.Remove(&p.unstallLink)
	} else {
		p.stalled.Front().retry()
	}
}

func (t *tree) nextSearch() uint64 {
	t.searches++
	return t.searches
}

// supplier returns a task that can lend its part of p: l, or one that waits for l's job, and
// so on.
func (l *lender) supplier(search uint64, p *Pool) *lender {
	if l.searched == search {
		return nil
	}
	l.searched = search
	if l.pool.within(p) && l.canLend(p.depth) {
		return l
	}
	for c := l.slot.job.claims.Front(); c != nil; c = c.jobLink.Next() {
		if found := c.lender.supplier(search, p); found != nil {
			return found
		}
	}
	return nil
}

// mayUnstall reports whether l can lend its part of a pool on which claims are stalled.
func (l *lender) mayUnstall() bool {
	for p := l.pool; p != nil && (p.parent != nil || l.pinned); p = p.parent {
		if !p.stalled.Empty() && l.canLend(p.depth) {
			return true
		}
	}
	return false
}

// appealNestedStalls follows a new claim on j, which may give its tasks new suppliers.
func (j *Job) appealNestedStalls() {
	if j.pool.stalls == 0 {
		return
	}
	j.eachNestedClaim(j.pool.nextSearch(), func(c *claim) bool {
		if c.stalledOn != nil {
			c.appeal()
		}
		return true
	})
}

// eachNestedClaim calls f with the claims of l, of the tasks of those jobs, and so on, until f
// reports false.
func (l *lender) eachNestedClaim(search uint64, f func(*claim) bool) bool {
	if l.visited == search {
		return true
	}
	l.visited = search
	for c := l.claims.Front(); c != nil; c = c.lenderLink.Next() {
		if !f(c) || !c.job.eachNestedClaim(search, f) {
			return false
		}
	}
	return true
}

func (j *Job) eachNestedClaim(search uint64, f func(*claim) bool) bool {
	for l := j.claimants.Front(); l != nil; l = l.claimantLink.Next() {
		if !l.eachNestedClaim(search, f) {
			return false
		}
	}
	return true
}
