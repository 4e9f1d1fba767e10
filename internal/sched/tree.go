package sched

import (
	"slices"
	"sync"
)

// A tree is what a root pool and its subpools share.
//
// Invariants:
//   - No worker is parked unless streams > 0, so an idle tree has no goroutine.
//   - due and hire are empty whenever the lock is free.
type tree struct {
	mu     sync.Mutex
	root   *Pool
	serial bool // tasks run on the goroutine that brings them

	// Wake-ups wait for Unlock, since one can cost a system call.
	hire bool // start a worker
	nDue int
	due  [4]Bell

	coming   bool   // a worker is on its way to the queue
	arrivals uint64 // the last Ticket given out
	streams  int    // open jobs that will bring more tasks
	parked   []Bell // of idle workers, the latest last

	watchers bells   // rung when slots are taken, given back or resized
	crowded  []*Pool // those with submitters waiting for room
}

// Lock takes the tree's lock.
func (t *tree) Lock() { t.mu.Lock() }

// Unlock releases the lock, and then wakes whoever was called for under it.
func (t *tree) Unlock() {
	if t.nDue > 0 || t.hire {
		t.unlockAndWake()
		return
	}
	t.mu.Unlock()
}

func (t *tree) unlockAndWake() {
	due, n, hire := t.due, t.nDue, t.hire
	t.due, t.nDue, t.hire = [len(due)]Bell{}, 0, false
	t.mu.Unlock()
	if hire {
		go (&Worker{tree: t}).start()
	}
	for _, b := range due[:n] {
		b.Ring()
	}
}

// Serial reports whether tasks run on the goroutine that brings them. It needs
// no lock.
func (t *tree) Serial() bool { return t.serial }

// Wake rings b once the lock is released.
func (t *tree) Wake(b Bell) {
	if t.nDue == len(t.due) {
		b.Ring()
		return
	}
	t.due[t.nDue] = b
	t.nDue++
}

// Sleep releases the lock until b rings.
func (t *tree) Sleep(b Bell) {
	t.Unlock()
	<-b
	t.Lock()
}

// startable reports whether a waiting task could start now.
func (t *tree) startable() bool {
	return t.root.ready > 0 && t.root.used < t.root.size
}

// dispatch sends for a worker if a task could start and none is on its way.
func (t *tree) dispatch() {
	if !t.coming && t.startable() {
		t.summon()
	}
}

func (t *tree) summon() {
	if t.serial {
		return
	}
	t.coming = true
	last := len(t.parked) - 1
	if last < 0 {
		t.hire = true
		return
	}
	t.Wake(t.parked[last])
	t.parked[last] = nil
	t.parked = t.parked[:last]
}

// dismiss lets the parked workers go.
func (t *tree) dismiss() {
	for _, b := range t.parked {
		close(b)
	}
	t.parked = nil
}

// changed tells those who wait for a slot, or for room in a queue, to look again.
func (t *tree) changed() {
	if len(t.watchers)+len(t.crowded) > 0 {
		t.announce()
	}
}

func (t *tree) announce() {
	t.watchers.ring(t)
	for _, p := range t.crowded {
		if !p.full() {
			t.Wake(p.blocked.Front().bell)
		}
	}
}

// A Bell wakes the one goroutine that sleeps on it.
type Bell chan struct{}

// NewBell returns a bell that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring wakes the sleeper, now or when it next sleeps. It needs no lock.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// bells are those that wait for one kind of event. Each is rung once, and dropped.
type bells []Bell

func (s *bells) add(b Bell) {
	if !slices.Contains(*s, b) {
		*s = append(*s, b)
	}
}

func (s *bells) ring(t *tree) {
	for i, b := range *s {
		t.Wake(b)
		(*s)[i] = nil
	}
	*s = (*s)[:0]
}
