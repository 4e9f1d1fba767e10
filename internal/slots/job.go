package slots

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/taskctx"
	"github.com/claypoole/claypoole/internal/wake"
)

// Work is the owner of a job. Its methods are called under no lock.
type Work interface {
	// Serve runs tasks on the slot. It catches their panics, with Pool.Catch.
	Serve(*Slot)
	// Abort reports that the job was cancelled. It may be called more than once, and
	// must not block.
	Abort(cause error)
}

// A Kind says how a job's requests come, and when it is over.
type Kind uint8

// The jobs of the first three kinds are given their tasks by Submit, and are open exactly
// while they have any. A Stream asks for slots, and is open from Open to Close.
const (
	Loose  Kind = iota // the tasks of Pool.Go, for which nobody waits
	Future             // one task
	Group              // tasks that fail together
	stream
)

// A Job is work that wants slots. The tree's lock guards all that can change.
//
// Invariants:
//   - The first granted requests have a slot that no goroutine has taken yet. A request
//     is removed only when its slot is taken, so a grant can be revoked.
//   - The job is in line exactly while it has a request beyond those, or a parked task that
//     is ready to go on.
//   - Once cause is set the job has no request, and gets none.
type Job struct {
	pool     *Pool
	work     Work
	stream   *Stream // that the job is a part of, or nil
	scope    *taskctx.Scope
	patron   *lender // the task on whose behalf it was begun, if that is known
	priority atomic.Int64
	kind     Kind
	isOpen   bool
	spent    atomic.Bool // see Stream.Spend

	granted  int32
	active   int32        // slots that have been taken, and not given back
	parked   atomic.Int32 // of those, the ones that their task has given up
	entry    entry
	requests fifo.Long[request]
	grants   list.List[Slot]
	resumers list.List[Slot]
	blocked  list.List[submitter]
	places   int // counts the calls of request, and the refused calls of a group's Go
	cause    error

	openLink  list.Link[Job]
	claims    list.List[claim]
	claimants list.List[lender] // its running tasks that have claims
	watch     *taskctx.Watch
	done      chan struct{} // made on demand, and closed when the job closes
	closing   *sync.Cond    // set while anyone sleeps until then
}

// A request asks for one slot.
type request struct {
	task   Task // nil for a stream
	ticket uint64
}

// Init prepares a job of submitted tasks, which ends when its scope does.
func (j *Job) Init(kind Kind, p *Pool, priority int, scope *taskctx.Scope, work Work) {
	j.kind, j.pool, j.scope, j.work = kind, p, scope, work
	j.priority.Store(int64(priority))
	j.entry.job = j
	if kind == Group {
		j.patron = Identify().patronIn(p.tree)
	}
}

// Pool returns the job's pool.
func (j *Job) Pool() *Pool { return j.pool }

func (j *Job) openList() *list.List[Job] {
	if j.kind == stream {
		return &j.pool.streams
	}
	return &j.pool.tasks
}

func (j *Job) open() {
	if j.isOpen {
		return
	}
	j.isOpen = true
	j.pool.awaken()
	j.openList().Push(&j.openLink, j)
	if j.patron != nil {
		j.patron.claim(j)
	}
	for p := j.pool; p != nil; p = p.parent {
		if p.drain != nil {
			for _, c := range p.drain.claims.Values() {
				c.lender.claim(j)
			}
		}
	}
}

// watchScope makes the end of the caller's context reach the job until it closes.
func (j *Job) watchScope() {
	if j.watch == nil && j.scope.CanEnd() {
		j.watch = j.scope.Watch(j.Poll)
		j.pool.later(j.watch.Start)
	}
}

func (j *Job) closeIfIdle() {
	if j.kind != stream && j.active == 0 && j.requests.Len() == 0 && j.blocked.Empty() && j.isOpen {
		j.close()
	}
}

func (j *Job) close() {
	j.isOpen = false
	j.openList().Remove(&j.openLink)
	if j.watch != nil {
		j.pool.later(j.watch.Stop)
		j.watch = nil
	}
	j.releaseWaiters()
	j.pool.retire()
}

func (j *Job) releaseWaiters() {
	for c := j.claims.Front(); c != nil; c = j.claims.Front() {
		l := c.lender
		c.drop()
		if l.wait != nil && l.wait.untilClosed == j {
			l.goOn()
		}
	}
	if j.done != nil {
		close(j.done)
		j.done = nil
	}
	if j.closing != nil {
		j.closing.Broadcast()
		j.pool.spareCond, j.closing = j.closing, nil
	}
}

// sleep releases the lock until the job has closed. A group may be open again by then.
func (j *Job) sleep() {
	if t := j.pool.tree; j.closing == nil {
		j.closing, t.spareCond = t.spareCond, nil
		if j.closing == nil {
			j.closing = sync.NewCond((*treeLock)(t))
		}
	}
	j.closing.Wait()
}

// Done returns a channel that is closed once the job is not open.
func (j *Job) Done() <-chan struct{} {
	j.pool.mu.Lock()
	defer j.pool.mu.Unlock()
	if !j.isOpen {
		return wake.Closed
	}
	if j.done == nil {
		j.done = make(chan struct{})
	}
	return j.done
}

// request asks for a slot.
func (j *Job) request(r request) {
	j.requests.Push(r)
	j.places++
	switch {
	case j.entry.inLine():
	case j.pool.room() > 0 && j.pool.root.line.len == 0:
		j.grant(nil)
	default:
		j.relist()
	}
}

func (j *Job) wantsSlot() bool { return j.entry.inLine() || !j.blocked.Empty() }

// relist follows a change to the job's requests.
func (j *Job) relist() {
	p, r := j.pool, rank{priority: int(j.priority.Load())}
	switch {
	case !j.resumers.Empty():
		r = j.resumers.Front().holder.rank
	case j.requests.Len() > int(j.granted):
		r.ticket = j.requests.At(int(j.granted)).ticket
	case j.entry.inLine():
		p.line.remove(&j.entry)
		p.relist()
		return
	default:
		return
	}
	if p.line.place(&j.entry, r) {
		p.disturb()
		j.appeal()
	}
	p.relist()
}

// Doomed reports whether the caller's context or a pool's has ended, which the job may not
// have heard yet. It calls no user's code, so it may be called under a lock.
func (j *Job) Doomed() bool {
	return j.scope.Ended() || j.pool.mortal != nil && j.pool.expired() != nil
}

// Mortal reports whether the job can ever be doomed.
func (j *Job) Mortal() bool { return j.scope.CanEnd() || j.pool.mortal != nil }

// Poll cancels the job if it is doomed.
func (j *Job) Poll() {
	if cause := j.scope.Cause(); cause != nil {
		j.Cancel(cause)
	} else if p := j.pool.expired(); p != nil {
		p.poll()
		j.pool.mu.Lock()
		defer j.pool.unlock()
		if j.isOpen { // whoever aborted the pool may not have told it yet
			j.cancel(p.cause)
		}
	}
}

// Cancel drops the job's requests, refuses its submitters, and tells its Work. The
// first cause stays. A future that is over is left alone.
func (j *Job) Cancel(cause error) {
	j.pool.mu.Lock()
	defer j.pool.unlock()
	if j.kind != Future || j.isOpen {
		j.cancel(cause)
	}
}

func (j *Job) cancel(cause error) {
	cause = cmp.Or(j.cause, cause)
	j.cause = cause
	j.pool.later(func() { j.work.Abort(cause) })
	j.withdraw()
	for s := j.blocked.Front(); s != nil; s = j.blocked.Front() {
		s.answer(cause)
	}
	j.pool.admitWhileRoom()
	j.closeIfIdle()
}

// withdraw drops the job's requests.
func (j *Job) withdraw() {
	if j.requests.Len() == 0 {
		return
	}
	for !j.grants.Empty() {
		j.grants.Front().revoke()
	}
	if n := j.requests.Len(); j.kind != stream {
		j.pool.queued -= n
		j.pool.count(canceled, n)
	}
	j.requests = fifo.Long[request]{}
	j.relist()
}
