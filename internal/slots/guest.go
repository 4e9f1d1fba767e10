package slots

import (
	"cmp"

	"github.com/claypoole/claypoole/internal/list"
)

// admission is how a parked task goes on once its wait is over.
//
// If a task has ended the wait, it gets that one's slot. Otherwise none may come free, so it goes on
// over the size, as a guest. So does the first in line when a slot goes to pay for a guest. Any
// number of parked tasks may be woken at once, so a pool that is over its size takes no more guests
// than its size. The others wait until that has changed. A task whose context ends in Blocking
// is a guest too, and is never refused.
//
// Invariants:
//   - A pool's guests counts those of its subpools too. A task is one until it ends or parks.
//   - A lender is among a pool's refused exactly while refusedBy is that pool.
//   - Whenever the lock is free, a pool that has refused anyone would do so again.
type admission struct {
	expectsSlot bool // see Wait.freesSlot
	guest       bool
	refusedBy   *Pool
	refusedLink list.Link[lender]
}

// freesSlot is asked as the wait ends. It reports whether a task has ended it, whose slot is
// about to come free. The waiter's own subpool is then kept to its size too.
func (w *Wait) freesSlot() bool {
	j, own := w.job, w.task.pool
	byTask := w.untilClosed != nil && !w.drains || w.offered.Load()
	return byTask && j.pool.tree == own.tree && (!j.pool.anyOverfull() || own.full() && !j.pool.within(own))
}

// anyOverfull reports whether p or a pool above it is over its size.
func (p *Pool) anyOverfull() bool {
	for p != nil && !p.overfull() {
		p = p.parent
	}
	return p != nil
}

func (p *Pool) refusesGuests() bool { return p.guests >= p.size.Load() && p.overfull() }

// admitOverSize reports whether a task that has waited for j, which may be nil, may go on without
// a free slot. It always may if the context of a stream has ended, since only one task waits for that.
func (l *lender) admitOverSize(j *Job) bool {
	if j != nil && j.kind == stream && j.Doomed() {
		return true
	}
	for p := l.pool; p != nil; p = p.parent {
		if p.refusesGuests() {
			l.setRefusedBy(p)
			return false
		}
	}
	return true
}

// overdraw lets a task that has queued go on as a guest.
func (l *lender) overdraw() {
	l.resume(nil)
	l.guest, l.overdrawn = true, true
	for p := l.pool; p != nil; p = p.parent {
		p.guests++
	}
	l.slot.job.relist()
	l.pool.disturb()
}

func (l *lender) setRefusedBy(p *Pool) {
	if l.refusedBy != nil {
		l.refusedBy.refused.Remove(&l.refusedLink)
	}
	if l.refusedBy = p; p != nil {
		p.refused.Push(&l.refusedLink, l)
	}
}

// leaveAsGuest precedes the task's leaving its slot.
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

// reviewGuests follows a change after which p may take a guest. It has dispatch call admitOne.
func (p *Pool) reviewGuests() {
	if (p.paidForGuest || !p.refused.Empty()) && !p.admitLink.Listed() {
		p.admitting.Push(&p.admitLink, p)
	}
}

func (p *Pool) admitOne() {
	l := p.refused.Front()
	if p.paidForGuest {
		l, p.paidForGuest = cmp.Or(p.firstWaiter(), l), false
	}
	if l == nil || p.refusesGuests() {
		p.admitting.Remove(&p.admitLink)
	} else if l.admitOverSize(nil) {
		l.overdraw()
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
	return e.job.resumers.Front().nest
}
