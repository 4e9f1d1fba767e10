package slots

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/list"
)

// guestState is how a parked task goes on once its wait is over. It has queued ahead of all others
// (park.go), but must not be left to wait for the end of some unrelated task. There are three cases.
//
//   - A slot is free, or the task that has ended the wait is about to give one back. It takes that. If several
//     tasks share the wait, the others take the next that come free, so that a crowd keeps the limit.
//   - No slot is in sight, because a timer, a source or a stop has ended the wait. It goes on over
//     the pool's size, as a guest.
//   - The same, but the pool has as many guests as its size. Any number of tasks may be woken at
//     once, so the pool refuses it until that has changed. It refuses no task whose context
//     has ended in Blocking, and none that has waited for a stream whose context has ended.
//
// While a pool has guests, a slot that is given back may only lessen the excess, and so not reach
// the task that counted on it. Say a pool of 1 runs task B and a guest, and A has parked to wait for B.
// When B ends, the guest still fills the pool, and may run for an hour. So A becomes a guest too.
//
// An excess that is about to end makes nobody a guest. A lender often causes one for an instant, since
// it goes on before the worker that has ended its wait has given the slot back. A waiter that goes without
// a slot for that reason is hopeful. If a lasting excess then absorbs the slot, it becomes a guest after all.
//
// Invariants:
//   - A pool's returning is at most its excess, and at most the slots that are on their way back to it.
//   - A pool's guests counts those of its subpools too.
//   - A lender is among a pool's refused exactly while refusedBy is that pool.
//   - Whenever the lock is free, a pool that has refused anyone would do so again.
type guestState struct {
	slotIsComing bool // the first case, as things stood when the wait ended
	hopeful      bool // until it has a slot
	guest        bool // until it ends or parks, or waits again with the pool within its size
	refusedBy    *Pool
	refusedLink  list.Link[lender]
}

// guestbook is a pool's side of guestState.
type guestbook struct {
	guests       int64
	returning    int64 // of the excess, the part that ends as slots come back whose tasks have ended
	refused      list.List[lender]
	slotAbsorbed bool // one has just been given back, and has only lessened the excess
	guestsLink   list.Link[Pool]
}

// bringsSlot is asked as the wait ends. It reports whether the waiter should count on a slot.
func (w *Wait) bringsSlot() bool {
	j, own := w.job, w.task.pool
	endedByTask := w.offer() != nil || w.untilClosed != nil && !w.drains
	switch {
	case !endedByTask || j.pool.tree != own.tree:
		return false
	case own.full() && !j.pool.within(own):
		return true // as guests, all who wait for work outside their subpool would break its limit
	}
	return !j.pool.anyStaysOverfull() // or the slot will only lessen the excess
}

// queueAfterWait asks for a slot for a parked task whose wait w has ended.
func (l *lender) queueAfterWait(w *Wait) {
	l.slotIsComing = w.bringsSlot()
	l.setHopeful(l.slotIsComing && w.job.pool.anyOverfull() && !w.job.pool.anyStaysOverfull())
	// The latest goes first, since the next slot to come free is that of the task that has ended its wait.
	l.queue(rank{resuming: true, priority: afterWait, ticket: ^l.pool.nextTicket()})
}

func (l *lender) setHopeful(hopeful bool) {
	if l.hopeful {
		l.pool.hopefuls--
	}
	if l.hopeful = hopeful; hopeful {
		l.pool.hopefuls++
	}
}

// absorbsSlot precedes a slot's return to p. It reports whether a waiter that counts on that must become a guest.
func (p *Pool) absorbsSlot() bool { return (p.guests > 0 || p.hopefuls > 0) && p.staysOverfull() }

// staysOverfull reports whether p will be over its size until a task ends.
func (p *Pool) staysOverfull() bool { return p.used-p.returning > p.size.Load() }

func (p *Pool) anyStaysOverfull() bool {
	for p != nil && !p.staysOverfull() {
		p = p.parent
	}
	return p != nil
}

// returnsSlot is asked as the wait ends, and p is charged for the borrower. It reports whether p is sure to
// get a slot back before any task ends. The tree must have been disturbed, so that a worker whose offer
// still stands will see that in Keep.
func (w *Wait) returnsSlot(p *Pool, borrower *Slot) bool {
	if j := borrower.job; !j.isOpen || j.spent.Load() {
		return true
	}
	s := w.offer() // if its job is spent, another lender may have counted on it already
	return s != nil && s.job.pool.within(p) && s.lenderOf(p) == nil && !s.job.spent.Load()
}

// awaitTurn returns once a task that has queued has a slot, or may go on as a guest. It releases the
// lock meanwhile. j is what it has waited for, or nil, and the rest is as for Wait.Resume.
func (l *lender) awaitTurn(j *Job, stopped bool, cut Interrupt) {
	if l.slot.parked && l.slotIsComing && !stopped {
		l.awaitSlot(cut)
	} else {
		l.waitWhileRefused(j, cut)
	}
	// If it was interrupted, it counts on no slot any more. Only a refusal still keeps it.
	l.waitWhileRefused(j, nil)
}

// waitWhileRefused waits only if a pool refuses the task as a guest.
func (l *lender) waitWhileRefused(j *Job, cut Interrupt) {
	// The end of a stream's context wakes one task and never a crowd, so that one is exempt.
	if !l.slot.parked || j != nil && j.kind == stream && j.Doomed() {
		return
	}
	if p := l.refuser(); p != nil {
		l.setRefusedBy(p)
		l.awaitSlot(cut)
	}
}

func (p *Pool) refusesGuests() bool { return p.guests >= p.size.Load() && p.overfull() }

// refuser returns a pool that would not take l as a guest, or nil.
func (l *lender) refuser() *Pool {
	p := l.pool
	for p != nil && !p.refusesGuests() {
		p = p.parent
	}
	return p
}

func (l *lender) setRefusedBy(p *Pool) {
	if l.refusedBy != nil {
		l.refusedBy.refused.Remove(&l.refusedLink)
	}
	if l.refusedBy = p; p != nil {
		p.refused.Push(&l.refusedLink, l)
	}
}

// enterAsGuest lets a task that has queued go on without a free slot.
func (l *lender) enterAsGuest() {
	l.regainSlot(nil)
	l.guest = true
	for p := l.pool; p != nil; p = p.parent {
		p.guests++
	}
	l.slot.job.relist()
	l.pool.disturb()
}

// settleAsGuest precedes a guest's next wait. While a pool is over its size, it has no slot to lend.
func (l *lender) settleAsGuest() {
	if !l.pool.anyOverfull() {
		l.leaveAsGuest()
	} else if !l.pinned {
		l.park()
	}
}

// leaveAsGuest does nothing unless the task is one.
func (l *lender) leaveAsGuest() {
	if !l.guest {
		return
	}
	l.guest = false
	for p := l.pool; p != nil; p = p.parent {
		p.guests--
		p.reviewGuests()
	}
}

// reviewGuests follows a change after which p may take a guest. It has dispatch call admitGuest.
func (p *Pool) reviewGuests() {
	if (p.slotAbsorbed || !p.refused.Empty()) && !p.guestsLink.Listed() {
		p.mayTakeGuests.Push(&p.guestsLink, p)
	}
}

func (p *Pool) admitGuest() {
	l := p.refused.Front()
	if p.slotAbsorbed {
		l, p.slotAbsorbed = cmp.Or(p.firstWaiter(), l), false
	}
	if l == nil || p.refusesGuests() {
		p.mayTakeGuests.Remove(&p.guestsLink)
	} else if other := l.refuser(); other != nil {
		l.setRefusedBy(other)
	} else {
		l.enterAsGuest()
	}
}

// firstWaiter returns the first in p's line, if that is a parked task that has waited for other work.
func (p *Pool) firstWaiter() *lender {
	if p.line.len == 0 {
		return nil
	}
	_, e := p.firstInLine()
	if !e.rank.resuming || e.rank.priority != afterWait {
		return nil
	}
	return e.job.resumers.Front().holder
}
