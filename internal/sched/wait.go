package sched

import "github.com/claypoole/claypoole/internal/list"

// A nest holds the agents that wait for a job, and what is waited for within it, as
// lend.go needs them. It is guarded by the lock of the job's tree.
type nest struct {
	lenders bells           // rung by Notify
	helpers bells           // rung by a push, or a new entry in inner
	inner   list.List[Wait] // those of the job's driver and running tasks
}

func (j *Job) nestOrNew() *nest {
	if j.nest == nil {
		j.nest = new(nest)
	}
	return j.nest
}

// Notify wakes those who sleep in a Wait for the job.
func (j *Job) Notify() {
	if j.awaited {
		j.notify()
	}
}

func (j *Job) notify() {
	j.awaited = false
	j.pool.Wake(&j.sleepers)
	if j.nest != nil {
		j.nest.lenders.ring()
	}
}

// sleep releases the lock until the job calls Notify, or sooner.
func (j *Job) sleep() {
	j.awaited = true
	j.pool.Sleep(&j.sleepers)
}

func (j *Job) ringHelpers() {
	j.helped = false
	j.nest.helpers.ring()
}

// A Wait is one goroutine's wait for a job: a loop, or a call of Wait.
type Wait struct {
	job      *Job
	caller   Caller
	bell     bell
	watching bool // the bell may be among the watchers of the caller's tree
	standIn  *standIn
	link     list.Link[Wait] // in the nest of the caller's job
}

// Begin starts c's wait for j. It is called without the lock.
func (w *Wait) Begin(j *Job, c Caller) {
	w.job, w.caller = j, c
	if outer := c.host; outer != nil {
		outer.pool.Lock()
		defer outer.pool.Unlock()
		outer.nestOrNew().inner.Push(&w.link, w)
		outer.ringHelpers()
	}
}

// End ends the wait. It is called without the lock.
func (w *Wait) End() {
	if w.watching {
		t := w.caller.held[0].tree
		t.Lock()
		delete(t.watchers, w.bell)
		t.Unlock()
	}
	if w.standIn != nil {
		close(w.standIn.jobs)
	}
	if outer := w.caller.host; outer != nil {
		outer.pool.Lock()
		defer outer.pool.Unlock()
		outer.nest.inner.Remove(&w.link)
	}
}

// Sleep releases the job's lock until the job calls Notify, or sooner.
func (w *Wait) Sleep() {
	if w.caller.held == nil {
		w.job.sleep()
		return
	}
	if w.bell == nil {
		w.bell = newBell()
	}
	w.job.awaited = true
	w.job.nestOrNew().lenders.add(w.bell)
	t := w.job.pool.tree
	t.Unlock()
	defer t.Lock()
	j := w.findWork()
	if j == nil {
		<-w.bell
		return
	}
	w.lend(j)
	select {
	case <-w.bell:
	default:
	}
}

// WaitUntil waits until done reports true under the lock. It takes the lock.
func (j *Job) WaitUntil(done func() bool) {
	j.pool.Lock()
	defer j.pool.Unlock()
	if done() {
		return
	}
	sleep := j.sleep
	if c := j.Identify(); c.host != nil {
		w := new(Wait)
		j.pool.Without(func() { w.Begin(j, c) })
		defer j.pool.Without(w.End)
		sleep = w.Sleep
	}
	for !done() {
		sleep()
	}
}
