package slots

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
)

// A Wait is one goroutine's wait for a job or a source, from Begin to End. If it is a task,
// its slot is lent while it sleeps.
//
// The sleeper calls Arm under the lock that guards what it waits for, then Lend, sleeps,
// and calls Resume. The waker calls Wake before it wakes the sleeper, and so learns
// from Slot.Keep whether to give its own slot in exchange. Arm is what keeps a late Lend
// from undoing that.
type Wait struct {
	job         *Job
	source      *Agent
	untilClosed *Job // its closing resumes the task
	drains      bool // it waits for all the jobs of job's pool

	task  *lender // or
	agent *Agent  // the waiter, if that is a source
	link  list.Link[Wait]

	armed   atomic.Bool
	offered atomic.Pointer[Slot] // the waker's, which it will give up if the task needs it
}

// Begin starts the wait of the agent by for a job, or for a source that has none.
func (w *Wait) Begin(by *Agent, j *Job, source *Agent) {
	if by = by.host(); by == nil {
		return
	}
	w.job, w.source, w.task = j, source, by.task
	patron := by.task
	if patron == nil {
		w.agent = by
		by.mu.Lock()
		by.waits.Push(&w.link, w)
		patron = by.patron
		by.mu.Unlock()
	}
	w.follow(patron)
}

// follow makes l the sponsor of the wait. A newer patron may have passed this way meanwhile, and
// must have the last word.
func (w *Wait) follow(l *lender) {
	for last := (*lender)(nil); l != last; {
		w.sponsor(l)
		if last = l; w.agent != nil {
			l = w.agent.currentPatron()
		}
	}
}

func (w *Wait) sponsor(l *lender) {
	l.sponsor(w.job, w.source)
	if w.drains {
		for _, j := range w.job.pool.openJobs() {
			if l.sponsor(j, nil); j.stream != nil {
				l.sponsor(nil, j.stream.source)
			}
		}
	}
}

// End ends the wait.
func (w *Wait) End() {
	if a := w.agent; a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.waits.Remove(&w.link)
	}
}

// Lends reports whether the waiter is a task.
func (w *Wait) Lends() bool { return w.task != nil }

// Arm says that the waiter is about to sleep.
func (w *Wait) Arm() {
	if w.task != nil {
		w.armed.Store(true)
		w.offered.Store(nil)
	}
}

// Offer precedes a Wake by a worker that is between two tasks. It must then call Retract, and then Slot.Keep.
func (w *Wait) Offer(s *Slot) {
	if s.job.pool.tree == w.task.pool.tree { // another is of no use to the waiter, and has another lock
		w.offered.Store(s)
	}
}

// Retract ends an offer, so that a late Wake by another goroutine does not count on the slot.
func (w *Wait) Retract(s *Slot) { w.offered.CompareAndSwap(s, nil) }

// offer returns the slot on offer, or nil. The pool may have taken that back while its worker was idle.
func (w *Wait) offer() *Slot {
	if s := w.offered.Load(); s != nil && !s.reclaimed {
		return s
	}
	return nil
}

// Lend puts the waiter's slot to use, unless it has been resumed since Arm.
func (w *Wait) Lend() {
	if l := w.task; l != nil {
		l.pool.mu.Lock()
		defer l.pool.unlock()
		if w.armed.Load() {
			l.beginWait(w)
		}
	}
}

// beginWait lends first to the job that the task waits for.
func (l *lender) beginWait(w *Wait) {
	begins := l.wait == nil // and so has lent nothing yet
	if l.wait = w; begins && l.guest {
		l.settleAsGuest()
	}
	if w.job != nil && w.job.pool.tree == l.pool.tree && l.canServe() {
		l.lendTo(w.job)
	}
	l.notify()
}

// Wake lets the waiter go on. A loan that nobody has taken is revoked. A borrower that is running keeps
// the slot, and the pool is charged for it. A waiter that has parked queues for a slot.
func (w *Wait) Wake() {
	if l := w.task; l != nil {
		l.pool.mu.Lock()
		defer l.pool.unlock()
		w.disarm()
	}
}

func (w *Wait) disarm() {
	w.armed.Store(false)
	if w.task.wait == w {
		w.task.goOn()
	}
}

// An Interrupt tells when what a waiter waits for is cut short.
type Interrupt interface{ Done() <-chan struct{} }

// Resume is Wake, and returns once the waiter has a slot. stopped says that what it waited
// for has been cut short. If that may yet happen, cut is set.
func (w *Wait) Resume(stopped bool, cut Interrupt) {
	if l := w.task; l != nil {
		l.pool.mu.Lock()
		w.resume(stopped, cut)
	}
}

// resume releases the lock.
func (w *Wait) resume(stopped bool, cut Interrupt) {
	l := w.task
	w.disarm()
	if l.blocking {
		l.pool.unlock()
		return
	}
	l.pool.dispatch()
	l.awaitTurn(w.job, stopped, cut)
	l.finishParking()
}

// Wait returns once the job has no task. It returns how many places the job has given out,
// and why it was cancelled, if it was.
func (j *Job) Wait() (places int, cause error) {
	w := joiner{job: j}
	j.pool.mu.Lock()
	if j.isOpen {
		j.pool.mu.Unlock()
		w.identify(mark.Current())
		j.pool.mu.Lock()
		w.begin()
	}
	w.join()
	return w.places, w.cause
}

// A joiner waits for a job to close. Since it waits for all of the job's work, it runs what
// it can on its own goroutine if it is a task of the same tree, or if inline is set.
type joiner struct {
	job            *Job
	inline, drains bool

	identified bool
	agent      *Agent
	wait       *Wait // nil unless there is an agent

	places int
	cause  error
}

// identify is given the goroutine's mark. Each frame above the caller adds to the cost of finding that.
func (w *joiner) identify(m *mark.Mark) { w.agent, w.identified = AgentOf(m), true }

// join releases the lock.
func (w *joiner) join() {
	returned := false
	defer func() {
		if !returned { // a task that ran here has called runtime.Goexit
			w.job.pool.mu.Lock()
			w.untilClosed()
		}
	}()
	w.untilClosed()
	returned = true
}

// untilClosed releases the lock.
func (w *joiner) untilClosed() {
	j := w.job
	for j.isOpen {
		w.step()
	}
	w.places, w.cause = j.places, j.cause
	switch {
	case w.wait == nil:
		j.pool.unlock()
	case w.wait.task != nil && w.wait.task.pool.tree == j.pool.tree:
		w.wait.resume(w.cause != nil, nil)
	default:
		j.pool.unlock()
		w.wait.Resume(false, nil)
		w.wait.End()
	}
}

// step identifies the waiter, runs a task or sleeps. It may release the lock meanwhile.
func (w *joiner) step() {
	j, t := w.job, w.job.pool.tree
	own := w.agent.host().taskIn(t)
	if own != nil {
		if own.wait == nil { // at first, and if a group has closed and opened again
			own.claim(j)
		}
		own.beginWait(w.wait)
	}
	t.dispatch()
	switch {
	case (w.inline || own != nil) && !j.grants.Empty():
		j.runHere(w.agent.markOrNil())
	case !w.identified:
		t.unlock()
		w.identify(mark.Current())
		t.mu.Lock()
		w.begin()
	default:
		j.watchScope()
		j.sleep()
	}
}

// begin follows identify. It may release the lock meanwhile.
func (w *joiner) begin() {
	if w.agent == nil {
		return
	}
	j, t := w.job, w.job.pool.tree
	w.wait = &Wait{untilClosed: j, drains: w.drains}
	if own := w.agent.host().taskIn(t); own != nil && !w.drains {
		w.wait.job, w.wait.task = j, own // step makes the claim, without another turn of the lock
		return
	}
	if !j.isOpen {
		return // with the lock held, so that a group cannot open again
	}
	t.unlock()
	w.wait.Begin(w.agent, j, nil)
	if !t.serial { // a task of another tree lends to the work that it began there
		w.wait.Arm()
		w.wait.Lend()
	}
	t.mu.Lock()
}

func (a *Agent) taskIn(t *tree) *lender {
	if a == nil || a.task == nil || a.pool.tree != t {
		return nil
	}
	return a.task
}

func (a *Agent) markOrNil() *mark.Mark {
	if a == nil {
		return nil
	}
	return a.mark
}
