package slots

import (
	"context"
	"runtime/pprof"

	"github.com/claypoole/claypoole/internal/mark"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Stream is the job of a stage or a slice form, which has tasks of its own. It asks for one
// slot at a time, and runs tasks on each for as long as Slot.Keep allows.
type Stream struct {
	Job
	owner  StreamWork
	labels context.Context // workers look them up for each task, which should not walk the caller's context
	source *Agent          // a stage's driver
}

// StreamWork is the owner of a stream.
type StreamWork interface {
	Work
	// Counts returns the stream's own counters.
	Counts() Counts
	// Parked reports that a task has given its slot up (1), or has one again (below 0). The two
	// may come from different goroutines, and so in either order.
	Parked(change int)
	// Resized reports that the pool has a new size.
	Resized()
}

// Init prepares a stream, which ends when its scope does. A stage gives the agent of its driver.
func (j *Stream) Init(p *Pool, priority int, scope *taskctx.Scope, owner StreamWork, source *Agent) {
	j.Job.Init(stream, p, priority, scope, owner)
	j.stream, j.owner, j.source, j.labels = j, owner, source, context.Background()
	pprof.ForLabels(scope.Values(), func(string, string) bool {
		j.labels = pprof.WithLabels(scope.Values(), pprof.Labels())
		return false
	})
}

// Open begins a stream for the agent by, or returns why it is refused.
func (j *Stream) Open(by *Agent) error {
	ended := j.pollCause()
	j.patron = by.patronIn(j.pool.tree)
	j.pool.mu.Lock()
	defer j.pool.unlock()
	if err := j.openStream(by, ended); err != nil {
		return err
	}
	j.watchScope()
	return nil
}

func (j *Stream) openStream(by *Agent, ended error) error {
	if err := j.refusal(by, ended); err != nil {
		return err
	}
	j.pool.openStreams++
	j.open()
	return nil
}

// Run begins a stream that is one blocking call, serves it on the calling goroutine if
// there is a slot for that, and returns once it is closed. It returns a refusal.
func (j *Stream) Run(hasTasks bool) error {
	t, ended := j.pool.tree, j.pollCause()
	w := joiner{job: &j.Job, inline: true}
	w.identify(mark.Current())
	j.patron = w.agent.patronIn(t)
	t.mu.Lock()
	if err := j.openStream(w.agent, ended); err != nil {
		t.unlock()
		return err
	}
	if !hasTasks {
		t.unlock()
		j.Close(Counts{})
		return nil
	}
	w.begin()
	if first := (request{ticket: t.nextTicket()}); j.cause == nil && w.agent == nil {
		j.request(first)
	} else if j.cause == nil { // it stands in line, so that a task lends its slot before a free one is taken
		j.requests.Push(first)
		j.relist()
	}
	w.join()
	return nil
}

// Relabel gives the goroutine the profile labels of the stream. It must be a worker's, and not a caller's.
func (j *Stream) Relabel() { pprof.SetGoroutineLabels(j.labels) }

// SetPriority sets the priority with which the next Ask ranks the job.
func (j *Stream) SetPriority(priority int) { j.priority.Store(int64(priority)) }

// Ask asks for one more slot, unless an earlier request has not been served yet. It reports whether
// the request has to wait.
func (j *Stream) Ask() (waits bool) {
	t := j.pool.tree
	if t.serial {
		return false
	}
	t.mu.Lock()
	defer t.unlock()
	switch {
	case !j.isOpen || j.cause != nil:
	case j.requests.Len() == 0:
		j.request(request{ticket: t.nextTicket()})
	default:
		j.relist()
	}
	t.dispatch()
	return j.requests.Len() > int(j.granted)
}

// Spend says that the stream has no task left, though it is not closed yet.
func (j *Stream) Spend() { j.spent.Store(true) }

// ParkedTasks returns how many tasks have given their slot up. It counts each before that slot goes to
// another, and so before the owner hears of it.
func (j *Stream) ParkedTasks() int64 { return int64(j.parked.Load()) }

// Room returns how many more tasks of the stream could start now.
func (j *Stream) Room() int64 {
	j.pool.mu.Lock()
	defer j.pool.mu.Unlock()
	return min(j.pool.room(), 1<<56) + int64(j.granted)
}

// Close ends a stream that has no task left, and adds its counts to the pool's.
func (j *Stream) Close(c Counts) {
	t := j.pool.tree
	t.mu.Lock()
	defer t.unlock()
	if !j.isOpen {
		return
	}
	j.withdraw()
	for p := j.pool; p != nil; p = p.parent {
		p.totals.add(c)
		p.leaving += int(j.active)
	}
	j.close()
	t.openStreams--
	if t.openStreams == 0 {
		t.dismissIdle()
	}
}
