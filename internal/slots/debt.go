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
//   - A debt is among its pool's and its lender's exactly while its slot refers to it.
type debt struct {
	lender               *lender
	slot                 *Slot // the borrower's
	pool                 *Pool
	poolLink, lenderLink list.Link[debt]
}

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
	d := &debt{lender: l, slot: s, pool: p}
	s.debt = d
	p.debts.Push(&d.poolLink, d)
	l.debts.Push(&d.lenderLink, d)
}

// clear ends d, which may be nil.
func (d *debt) clear() {
	if d != nil {
		d.slot.debt = nil
		d.pool.debts.Remove(&d.poolLink)
		d.lender.debts.Remove(&d.lenderLink)
		d.lender.notify()
	}
}

// passDebts precedes the task's leaving its slot. If that will not make a pool's count fall for
// a debt, because the slot is borrowed or pays another, whoever gets it gets the debt.
func (l *lender) passDebts() {
	for d := l.debts.Front(); d != nil; d = l.debts.Front() {
		d.clear()
		if heir := l.slot.lenderOf(d.pool); heir != nil {
			heir.owe(d.slot, d.pool)
		} else if paid := l.slot.debt; paid != nil {
			paid.clear()
			paid.lender.owe(d.slot, d.pool)
		}
	}
}
