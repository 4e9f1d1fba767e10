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

func (j *Job) ringHelpers() {
	j.helped = false
	j.nest.helpers.ring()
}

// A Wait is an agent's wait for a job: a loop, or a call of Wait.
type Wait struct {
	job      *Job
	host     *Job    // what the waiter works for
	held     []*Pool // the slots that it can lend
	bell     bell
	watching bool // the bell may be among the watchers of the caller's tree
	standIn  *standIn
	link     list.Link[Wait] // in the nest of the caller's job
}

// BeginWait starts c's wait for j. If c is no agent there is nothing to record, and
// the result is nil, which End and Sleep accept. It is called without the lock.
func (j *Job) BeginWait(c Caller) *Wait {
	outer := c.host
	if outer == nil {
		return nil
	}
	w := &Wait{job: j, host: outer, held: c.held}
	outer.pool.Lock()
	defer outer.pool.Unlock()
	outer.nestOrNew().inner.Push(&w.link, w)
	outer.ringHelpers()
	return w
}

// End ends the wait. It is called without the lock.
func (w *Wait) End() {
	if w == nil {
		return
	}
	if w.watching {
		t := w.held[0].tree
		t.Lock()
		delete(t.watchers, w.bell)
		t.Unlock()
	}
	if w.standIn != nil {
		close(w.standIn.jobs)
	}
	w.host.pool.Lock()
	defer w.host.pool.Unlock()
	w.host.nest.inner.Remove(&w.link)
}

// Sleep releases the lock, within the wait w, until the job calls Notify, or sooner.
func (j *Job) Sleep(w *Wait) {
	j.awaited = true
	if w == nil || w.held == nil {
		j.pool.Sleep(&j.sleepers)
		return
	}
	if w.bell == nil {
		w.bell = newBell()
	}
	j.nestOrNew().lenders.add(w.bell)
	j.pool.Unlock()
	defer j.pool.Lock()
	needy := w.findWork()
	if needy == nil {
		<-w.bell
		return
	}
	w.lend(needy)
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
	var w *Wait
	if c := j.Identify(); c.host != nil {
		j.pool.Without(func() { w = j.BeginWait(c) })
		defer j.pool.Without(w.End)
	}
	for !done() {
		j.Sleep(w)
	}
}
