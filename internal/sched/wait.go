package sched

import "slices"

// How a task can wait on its own pool.
//
// A task that waits holds a slot and does no work. If the work that it waits for
// cannot get a slot, the task lends its own: a stand-in worker runs that work's
// tasks, one at a time, while the lender sleeps. The lender goes on only once the
// stand-in has left, so the tasks at work never outnumber the slots, and as the
// slot never returns to the pool, no unrelated task starts in it. (The stand-in is
// a goroutine of its own so that a task's Goexit cannot take the lender with it.)
//
// The work waited for is more than one job. A stage's driver may wait for the
// stage before it, and a task for a subpool whose only slot the lender holds. So
// each wait by an agent is recorded on the job that the agent works for, and a
// lender follows these records from job to job, across pools.
//
// It holds one lock at a time, and leaves its bell on each job that it visits
// before it moves on. Three things can give it something to run, and each rings
// that bell: a push to a job, a new wait within a job, and a change in the slots.

// waits holds who waits for a job, and what is waited for within it. It is
// guarded by the lock of the job's tree.
type waits struct {
	waiters bells   // rung by Notify
	helpers bells   // rung by a push, or a new entry in inner
	inner   []*Wait // those of the job's driver and running tasks
}

func (j *Job) waitsOrNew() *waits {
	if j.waits == nil {
		j.waits = new(waits)
	}
	return j.waits
}

// Notify wakes those who sleep in a Wait for the job.
func (j *Job) Notify() {
	if j.waits != nil && len(j.waits.waiters) > 0 {
		j.waits.waiters.ring(j.pool.tree)
	}
}

// A Wait is one goroutine's wait for a job: a loop, or a call of Wait.
type Wait struct {
	job    *Job
	caller Caller
	bell   Bell
}

// Begin starts c's wait for j. It is called without the lock.
func (w *Wait) Begin(j *Job, c Caller) {
	w.job, w.caller = j, c
	if outer := c.job; outer != nil {
		outer.pool.Lock()
		defer outer.pool.Unlock()
		s := outer.waitsOrNew()
		s.inner = append(s.inner, w)
		s.helpers.ring(outer.pool.tree)
	}
}

// End ends the wait. It is called without the lock.
func (w *Wait) End() {
	if outer := w.caller.job; outer != nil {
		outer.pool.Lock()
		defer outer.pool.Unlock()
		outer.waits.inner = slices.DeleteFunc(outer.waits.inner, func(x *Wait) bool { return x == w })
	}
}

// Bell returns the bell that ends a Sleep. Only the waiter may call it.
func (w *Wait) Bell() Bell {
	if w.bell == nil {
		w.bell = NewBell()
	}
	return w.bell
}

// Sleep releases the job's lock until the job calls Notify, or sooner.
func (w *Wait) Sleep() {
	t := w.job.pool.tree
	w.job.waitsOrNew().waiters.add(w.Bell())
	if w.caller.held == nil {
		t.Sleep(w.bell)
		return
	}
	t.Unlock()
	defer t.Lock()
	j := w.findWork()
	if j == nil {
		<-w.bell
		return
	}
	left := make(chan struct{})
	go func() {
		defer close(left)
		(&Worker{tree: j.pool.tree, only: j, until: w.bell, loan: w.caller.held}).start()
	}()
	<-left
	select {
	case <-w.bell:
	default:
	}
}

// WaitUntil waits, without the lock, until done reports true under it.
func (j *Job) WaitUntil(done func() bool) {
	w := new(Wait)
	w.Begin(j, Identify())
	defer w.End()
	j.pool.Lock()
	defer j.pool.Unlock()
	for !done() {
		w.Sleep()
	}
}

// findWork returns a job that the waiter depends on and that needs its slot.
// It is called without the lock.
func (w *Wait) findWork() *Job {
	held := w.caller.held
	jobs := append(make([]*Job, 0, 8), w.job)
	for i := 0; i < len(jobs); i++ {
		j, t := jobs[i], jobs[i].pool.tree
		t.Lock()
		if t == held[0].tree && j.waiting > 0 {
			if j.needs(held) {
				t.Unlock()
				return j
			}
			t.watchers.add(w.bell)
		}
		j.waitsOrNew().helpers.add(w.bell)
		for _, inner := range j.waits.inner {
			// A waiter that holds all of these slots can do as much by itself.
			lacks := func(p *Pool) bool { return !covers(inner.caller.held, p) }
			if slices.ContainsFunc(held, lacks) && !slices.Contains(jobs, inner.job) {
				jobs = append(jobs, inner.job)
			}
		}
		t.Unlock()
	}
	return nil
}

// needs reports whether a task of j could start with the loan of these slots, and
// might not without. While the pool has room the lender stays free to read results.
func (j *Job) needs(loan []*Pool) bool {
	for p := j.pool; !covers(loan, p); p = p.parent {
		if p.used >= p.size {
			return false
		}
	}
	return j.waiting > 0 && j.pool.overflow() > 0
}

// serveJob is the life of a stand-in, or of a serial tree's caller.
func (w *Worker) serveJob() {
	t, j := w.tree, w.only
	if t.serial {
		w.run(j)
	} else {
		for len(w.until) == 0 && t.nDue == 0 && j.needs(w.loan) {
			w.run(j)
		}
	}
	t.dispatch()
	t.Unlock()
}
