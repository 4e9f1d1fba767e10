package sched

import (
	"math"

	"github.com/claypoole/claypoole/internal/list"
)

// Work is the owner of a Job: it keeps the tasks, and knows how to run them.
// Its methods are called with the lock held.
type Work interface {
	// Run takes the first waiting task and runs it: w.Begin, w.Leave, the task, w.End.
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
//     come before a worker does. Granted tasks are the first in their job.
type Job struct {
	pool     *Pool
	work     Work
	priority int
	stream   bool

	waiting, granted, running int

	entry entry
	link  list.Link[Job] // in pool.jobs
	waits *waits         // nil until someone waits for the job, or within it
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
	ticket := Ticket(p.arrivals)
	if j.granted == j.waiting && p.hasRoom() {
		j.granted++
	}
	j.addWaiting(1)
	if j.waiting == 1 {
		j.rank(Rank{j.priority, ticket})
	}
	p.publish()
	p.dispatch()
	if j.waits != nil {
		j.waits.helpers.ring(p.tree)
	}
	return ticket
}

// AllGranted reports whether every waiting task of the job is sure of its slot.
func (j *Job) AllGranted() bool { return j.granted == j.waiting }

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
	j.granted = min(j.granted, j.waiting)
	for p := j.pool; p != nil; p = p.parent {
		p.counts.Canceled += uint64(n)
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
	for p := j.pool; p != nil; p = p.parent {
		p.counts.Waiting += n
	}
}

// rank puts the job where its first task belongs in the queue, or out of it.
func (j *Job) rank(first Rank) {
	if j.waiting == 0 {
		j.pool.queue.remove(&j.entry)
		return
	}
	if j.granted > 0 {
		first.Priority = math.MaxInt
	}
	j.pool.queue.place(&j.entry, first)
}
