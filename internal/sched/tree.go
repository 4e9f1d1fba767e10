package sched

import (
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/list"
)

// A tree is what a root pool and its subpools share.
//
// Invariants:
//   - No worker is parked unless streams > 0, so an idle tree has no goroutine.
//   - due is 0 whenever the lock is free.
type tree struct {
	mu       sync.Mutex
	arrivals Ticket // the last one given out
	coming   int32  // workers on their way to the queue
	due      uint8  // how many entries wake has
	serial   bool   // tasks run on the goroutine that brings them
	watched  bool   // watchers, drainers or crowded may have entries
	root     Pool

	// Wake-ups wait for Unlock, since one can cost a system call. Nil stands for a
	// new worker.
	wake [4]*sync.Cond
	pace

	streams  int     // open jobs that will bring more tasks
	parked   *Worker // the top of a stack of idle workers
	nParked  int
	hired    int        // workers whose goroutines have yet to run
	started  *sync.Cond // woken when one of them does
	enlisted int        // this tree's workers in the global count

	watchers  bells           // rung at a change that leaves a task without a slot
	drainers  bells           // rung at any change in the slots
	crowded   list.List[Pool] // those with submitters waiting for room
	queueless int             // how many of them have a queue size of 0

	// These need no lock.
	hire  func()                 // an ordinary worker's goroutine
	spare atomic.Pointer[Worker] // the record of the last worker to leave
}

// Lock takes the tree's lock.
func (t *tree) Lock() {
	if !t.mu.TryLock() {
		t.lockContended()
	}
}

// Unlock releases the lock, and then wakes whoever was called for under it.
func (t *tree) Unlock() {
	if t.due == 0 {
		t.mu.Unlock()
	} else {
		t.unlockAndWake()
	}
}

func (t *tree) unlockAndWake() {
	n, first := t.due, t.wake[0]
	t.due, t.driverDue = 0, false
	if n == 1 {
		t.wake[0] = nil
		t.mu.Unlock()
		t.wakeNow(first)
		return
	}
	wake := t.wake
	clear(t.wake[:])
	t.mu.Unlock()
	for _, c := range wake[:n] {
		t.wakeNow(c)
	}
}

func (t *tree) wakeNow(c *sync.Cond) {
	if c != nil {
		c.Broadcast()
	} else {
		go t.hire()
	}
}

// Without calls f with the lock released.
func (t *tree) Without(f func()) {
	t.Unlock()
	defer t.Lock()
	f()
}

// Serial reports whether tasks run on the goroutine that brings them. It needs
// no lock.
func (t *tree) Serial() bool { return t.serial }

// Wake wakes those who sleep on c, once the lock is released.
func (t *tree) Wake(c *sync.Cond) {
	if int(t.due) == len(t.wake) {
		t.wakeNow(c)
		return
	}
	t.wake[t.due] = c
	t.due++
}

// Sleep releases the lock until c is woken, perhaps by a Wake from before.
func (t *tree) Sleep(c *sync.Cond) {
	if c.L == nil {
		c.L = t
	}
	c.Wait()
}

// startable reports whether a waiting task could start now.
func (t *tree) startable() bool {
	return t.root.ready > 0 && t.root.used < t.root.size
}

// dispatch sends for a worker if a task could start and none is on its way.
func (t *tree) dispatch() {
	if t.coming == 0 && t.startable() {
		t.summon()
	}
}

func (t *tree) summon() {
	if t.serial {
		return
	}
	t.coming++
	t.summonedAt = t.served()
	if t.parked != nil {
		t.parked.rouse(wanted)
	} else {
		t.hired++
		t.Wake(nil)
	}
}

// AwaitHired waits, if the tree is idle, until the workers that it sent for in vain
// have come. Go runs a goroutine that was just woken before older ones, so a loop
// of small calls would otherwise pile them up by the thousand.
func (j *Job) AwaitHired() {
	t := j.pool.tree
	if t.hired > 0 && t.started == nil && t.root.idle() {
		t.started = &j.sleepers
		t.Sleep(t.started)
	}
}

// arrive is a hired worker's first step.
func (t *tree) arrive() {
	if t.hired--; t.started != nil {
		t.Wake(t.started)
		t.started = nil
	}
}

// dismiss lets the parked workers go.
func (t *tree) dismiss() {
	for t.parked != nil {
		t.parked.discharge()
		t.parked.rouse(dismissed)
	}
}
