package sched

import (
	"math"
	"sync"

	"github.com/claypoole/claypoole/internal/list"
)

// Work is the owner of a Job: it keeps the tasks, and knows how to run them.
// Its methods are called with the lock held.
type Work interface {
	// Run takes the first waiting task and runs it, from w.Begin to w.End.
	// If it finds that the work was cancelled, it may skip tasks instead.
	Run(w *Worker)
	// Abort skips the waiting tasks and cancels the running ones.
	Abort(cause error)
}

// A Stream is Work with a buffer of its own. The pool's queue size does not bound
// it, and idle workers stay parked while it is open, as more tasks are coming.
type Stream interface {
	Work
	// Resized tells it that its pool has a new size.
	Resized()
}

// A Job is the scheduler's view of a stage, a group, a future, or the tasks
// given to Go.
//
// Invariants:
//   - A job is in its pool's queue exactly when waiting > 0.
//   - A job is open from before its first push until its last task is settled.
//     Open jobs are what a stop waits for, and what an abort reaches.
//   - A task that finds room on arrival is granted its slot: it outranks all that
//     come before a worker does. So do the job's earlier tasks.
type Job struct {
	waiting, running int
	granted          Ticket // the latest that found room
	entry            entry

	pool     *Pool
	priority int
	stream   bool
	drivers  int32 // enlisted ones
	awaited  bool  // someone sleeps until Notify
	helped   bool  // nest.helpers may have entries
	work     Work

	link     list.Link[Job] // in pool.jobs
	sleepers sync.Cond      // woken by Notify
	nest     *nest          // nil until an agent waits for the job, or within it
}

// Init ties j to its work and to a pool, at the view's priority. It needs no lock.
func (j *Job) Init(v *View, work Work) {
	j.pool, j.priority, j.work, j.entry.job = v.pool, v.priority, work, j
}

// Pool returns the job's pool. It needs no lock.
func (j *Job) Pool() *Pool { return j.pool }

// Waiting returns how many of the job's tasks have not started.
func (j *Job) Waiting() int { return j.waiting }

// Idle reports whether no task of the job is waiting or running.
func (j *Job) Idle() bool { return j.waiting+j.running == 0 }

// IsOpen reports whether the job is open.
func (j *Job) IsOpen() bool { return j.link.Listed() }

// Open makes the job part of its pool's accepted work, if it is not already.
func (j *Job) Open() {
	if !j.IsOpen() {
		j.pool.awaken()
		j.pool.jobs.Push(&j.link, j)
	}
}

// OpenStream opens a job whose work is a Stream.
func (j *Job) OpenStream() {
	j.Open()
	j.stream = true
	j.pool.streams++
}

// Close ends the job's part in the pool's accepted work, if it has one.
func (j *Job) Close() {
	if !j.IsOpen() {
		return
	}
	p := j.pool
	p.jobs.Remove(&j.link)
	if j.stream {
		if p.streams--; p.streams == 0 {
			p.dismiss()
		}
	}
	p.retire()
}

// Push records that a task has arrived at the back of the job, and returns its
// ticket. The work must have the task in place before the lock is released.
func (j *Job) Push() Ticket {
	p := j.pool
	p.arrivals++
	ticket := p.arrivals
	if p.used+p.ready < p.size && (p.parent == nil || p.parent.hasRoom()) {
		j.granted = ticket
	}
	j.addWaiting(1)
	p.submitted++
	if j.waiting == 1 || p.parent != nil || j.helped {
		j.announce(ticket)
	}
	return ticket
}

// announce does the rest of a push, which a task behind others in a root pool
// does not need: the job is in the queue, and a worker has been sent for.
func (j *Job) announce(ticket Ticket) {
	p := j.pool
	for q := p.parent; q != nil; q = q.parent {
		q.submitted++
	}
	if j.waiting == 1 {
		j.rank(Rank{j.priority, ticket})
	}
	p.publish()
	p.dispatch()
	if j.helped {
		j.ringHelpers()
	}
}

// Rank returns the rank of the job's task with this ticket.
func (j *Job) Rank(t Ticket) Rank { return Rank{j.priority, t} }

// Reorder tells the rank of the job's first task, if the work ranks its own.
func (j *Job) Reorder(first Rank) {
	j.rank(first)
	j.pool.publish()
}

// Skip records that n waiting tasks will never run. If others remain, the work
// must call Reorder.
func (j *Job) Skip(n int) {
	j.addWaiting(-n)
	for p := j.pool; p != nil; p = p.parent {
		p.canceled += uint64(n)
	}
	j.Reorder(j.entry.rank)
	j.pool.changed()
}

func (j *Job) addWaiting(n int) {
	j.waiting += n
	j.pool.ready += n
	if !j.stream {
		j.pool.queued += n
	}
}

// rank puts the job where its first task belongs in the queue, or out of it.
func (j *Job) rank(first Rank) {
	if j.waiting == 0 {
		j.pool.queue.remove(&j.entry)
	} else {
		j.pool.queue.place(&j.entry, j.Boost(first))
	}
}

// Boost puts a task that was granted its slot ahead of all that were not.
func (j *Job) Boost(r Rank) Rank {
	if r.Ticket <= j.granted {
		r.Priority = math.MaxInt
	}
	return r
}
