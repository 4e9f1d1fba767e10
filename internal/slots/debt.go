package slots

import "github.com/claypoole/claypoole/internal/list"

// A debt is what a lender has that went on while its borrower was running, and so put a pool
// over its size. It lasts until the borrower's task or the excess has ended.
//
// Meanwhile the lender lends neither its part of that pool nor those above it. It does lend those
// below, since the borrower may need one of them to finish.
//
// Invariants:
//   - A lender has at most one debt to a pool, and a slot pays at most one.
//   - A debt is among its pool's and its lender's exactly while it has a lender.
type debt struct {
	lender               *lender
	slot                 *Slot // the borrower's, of which it is a part
	pool                 *Pool
	poolLink, lenderLink list.Link[debt]
}

func (s *Slot) paysDebt() bool { return s.debt.lender != nil }

// owes reports whether a debt keeps l from lending its part at this depth.
func (l *lender) owes(depth int) bool {
	for d := l.debts.Front(); d != nil; d = d.lenderLink.Next() {
		if d.pool.depth >= depth {
			return true
		}
	}
	return false
}

func (l *lender) owe(s *Slot, p *Pool) {
	for d := l.debts.Front(); d != nil; d = d.lenderLink.Next() {
		if d.pool == p {
			d.clear()
			break
		}
	}
	d := &s.debt
	d.lender, d.slot, d.pool = l, s, p
	p.debts.Push(&d.poolLink, d)
	l.debts.Push(&d.lenderLink, d)
}

// clear ends the debt, if there is one.
func (d *debt) clear() {
	if l := d.lender; l != nil {
		d.lender = nil
		d.pool.debts.Remove(&d.poolLink)
		l.debts.Remove(&d.lenderLink)
		l.notify()
	}
}

// passDebts precedes the task's leaving its slot. That settles a debt, unless the slot is borrowed or
// pays another. Then whoever gets the slot gets the debt.
//
// Say A lends to B, B lends to C, and both A and B go on, so the pool is over its size by two. B's end would
// settle both debts for one slot. A could lend again while C still runs, and the excess would grow each time.
func (l *lender) passDebts() {
	for d := l.debts.Front(); d != nil; d = l.debts.Front() {
		d.clear()
		if heir := l.slot.lenderOf(d.pool); heir != nil {
			heir.owe(d.slot, d.pool)
		} else if heir := l.slot.debt.lender; heir != nil {
			l.slot.debt.clear()
			heir.owe(d.slot, d.pool)
		}
	}
}
