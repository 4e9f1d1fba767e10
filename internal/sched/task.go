package sched

import "github.com/claypoole/claypoole/internal/fault"

// A task's course, as its Work steers it:
//
//	w.Begin     it takes its slots
//	w.Leave     the lock is released
//	            the user's function runs
//	w.Return    the lock is taken
//	w.End       it is settled; or w.Renew, which also begins the next
//
// If the function does not return, the worker does the last two steps itself.

// A Task is told how it ended. Settle is called once, with the lock held, after
// the counters have moved. If the task panicked, err and p are the same.
type Task interface {
	Settle(err error, p *fault.PanicError)
}

// Begin records that t, the first task of the job being run, has started. If more
// tasks wait, next is the rank of the first of them.
func (w *Worker) Begin(t Task, next Rank) {
	w.task = t
	w.job.addWaiting(-1)
	w.job.rank(next)
	w.occupy(1)
	w.tree.dispatch()
}

// Leave releases the lock for the task to run.
func (w *Worker) Leave() {
	if t := w.tree; t.due == 0 {
		t.mu.Unlock()
	} else {
		w.leaveAndWake()
	}
}

// Return takes the lock when the task has run.
func (w *Worker) Return() {
	if w.timed {
		w.returnTimed()
	} else if t := w.tree; !t.mu.TryLock() {
		t.lockContended()
	}
}

// End settles the running task with the error that it returned.
func (w *Worker) End(err error) { w.settle(err, nil) }

// Renew is End(nil) and then Begin, for the common case in which the two cancel out:
// the worker keeps its slot, and its job is still first in the queue. If that is
// not so it does nothing, and reports false. Otherwise the work must see to the
// task that has ended, as Settle is not called. next is the ticket of the task
// after t, if there is one.
func (w *Worker) Renew(t Task, next Ticket) bool {
	j := w.job
	p, e := j.pool, &j.entry
	if w.only != nil || p.parent != nil || p.used > p.size || p.mortal || p.watched || !p.queue.leads(e) {
		return false
	}
	w.task = t
	p.succeeded++
	j.addWaiting(-1)
	if j.waiting > 0 && e.link.Next() == nil {
		e.rank = j.Boost(Rank{j.priority, next})
	} else {
		j.rank(Rank{j.priority, next})
	}
	return true
}

// fail settles the running task with a panic. It takes the lock.
func (w *Worker) fail(p *fault.PanicError) {
	w.tree.Lock()
	defer w.tree.Unlock()
	w.timed = false
	w.settle(p, p)
	w.discharge()
	w.tree.dispatch()
}

// settle is the end of a task that ran, whether it returned, panicked or exited.
func (w *Worker) settle(err error, panicked *fault.PanicError) {
	t := w.task
	w.task = nil
	for p := w.job.pool; p != nil; p = p.parent {
		if err == nil {
			p.succeeded++
		} else {
			p.failed++
		}
	}
	if err == nil && w.only != nil {
		w.tree.lent++
	}
	w.occupy(-1)
	t.Settle(err, panicked)
}

// occupy takes the slots for a task, or with n = -1 gives them back.
func (w *Worker) occupy(n int) {
	j := w.job
	j.running += n
	borrowed := false
	for p := j.pool; p != nil; p = p.parent {
		p.running += n
		if borrowed = borrowed || len(w.loan) > 0 && covers(w.loan, p); !borrowed {
			p.used += n
		}
	}
	j.pool.publish()
	j.pool.changed()
}
