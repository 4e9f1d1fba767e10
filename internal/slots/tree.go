package slots

import (
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/list"
)

// A tree is what a pool and its subpools share.
//
// Code under the lock changes the state, and notes whom the change may concern. It may grant a
// slot as a shortcut, but need not: dispatch grants all that it can before the lock is released.
type tree struct {
	root   *Pool
	serial bool

	// disturbances counts the changes after which a stage's worker may have to give its
	// slot up. Workers read it between tasks, so what seldom changes lies between it and the lock.
	disturbances atomic.Uint64

	lenders       list.List[lender] // may have something to lend
	roomier       list.List[Pool]   // may have room for stalled claims
	mayTakeGuests list.List[Pool]   // may take guests that they have refused
	idlers        list.List[Slot]   // may be idle
	stalls        int
	hopefuls      int    // see guestState
	pins          int    // lenders that never park
	searches      uint64 // stamps the lenders that a search has seen

	mu          sync.Mutex
	reclaimDue  bool // the idlers have been disturbed
	tickets     uint64
	openStreams int
	deferred    []func()
	spareCond   *sync.Cond
	crew
}

func (t *tree) nextTicket() uint64 {
	t.tickets++
	return t.tickets
}

// later has f called once the lock is released.
func (t *tree) later(f func()) { t.deferred = append(t.deferred, f) }

// unlock restores the invariants, releases the lock, and makes the calls that were put off.
func (t *tree) unlock() {
	t.dispatch()
	deferred := t.deferred
	if deferred != nil {
		t.deferred = nil
	}
	w := t.summon()
	t.mu.Unlock()
	jitter.Step()
	if w != nil {
		w.wake()
	}
	for _, f := range deferred {
		f()
	}
}

// treeLock is the tree's lock as a sync.Locker.
type treeLock tree

func (t *treeLock) Lock()   { t.mu.Lock() }
func (t *treeLock) Unlock() { (*tree)(t).unlock() }

func (t *tree) disturb() {
	if t.openStreams > 0 {
		t.disturbances.Add(1)
		t.reclaimDue = !t.idlers.Empty()
	}
}

// dispatch grants every slot that can be granted: the free ones first, then those of
// waiting tasks.
func (t *tree) dispatch() {
	for {
		switch {
		case t.root.canStart():
			t.root.startFirst()
		case t.reclaimDue:
			t.reclaimIdle()
		case !t.roomier.Empty():
			t.roomier.Front().unstallOne()
		case !t.lenders.Empty():
			t.lenders.Pop().lend()
		case !t.mayTakeGuests.Empty():
			t.mayTakeGuests.Front().admitGuest()
		default:
			return
		}
	}
}

// canStart reports whether p has room for the first in its line.
func (p *Pool) canStart() bool {
	return p.line.len > 0 && !p.full() && (!p.paused() || p.line.first().rank.resuming)
}

// firstInLine returns the first entry of p's line, which must have one, and the pool that it is in.
func (p *Pool) firstInLine() (*Pool, *entry) {
	e := p.line.first()
	for e.sub != nil {
		p = e.sub
		e = p.line.first()
	}
	return p, e
}

func (p *Pool) startFirst() {
	p, e := p.firstInLine()
	j := e.job
	if j == nil {
		j = p.blocked.Front().job
		p.admit(p.blocked.Front())
	}
	if j.entry.inLine() {
		j.grant(nil)
	}
}

// relist follows a change to p's line or room. A subpool stands in its parent's line
// exactly while it can start something.
func (p *Pool) relist() {
	for ; p.parent != nil; p = p.parent {
		if !p.canStart() {
			p.parent.line.remove(&p.entry)
		} else if p.parent.line.place(&p.entry, p.line.first().rank) {
			p.disturb()
		}
	}
}
