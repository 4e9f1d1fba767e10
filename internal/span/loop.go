package span

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/headroom"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Body runs the task of an index. One of its functions is set.
type Body struct {
	Plain    func(i int)
	Fallible func(ctx context.Context, i int) error
}

// Handled is what a Body returns for a task that failed, if OnError has dealt with that.
var Handled = errors.New("claypoole: the error was handled") //nolint:revive,staticcheck // It reports no error.

// A Call holds the arguments of a slice form.
type Call struct {
	Context  context.Context
	Pool     *slots.Pool
	Priority int
	Len      int
	GoesOn   bool // after errors

	Body Body
	// BodyFrom, if it is set, takes the place of Body. It returns the body for a run of
	// indexes, which is called with them in order. It is called under a lock.
	BodyFrom func(first int) Body
}

// A loop is one call of a slice form.
//
// Invariants, whenever the lock is free:
//   - Each index is unclaimed in a listed span, in the hand of a worker, or settled.
//   - While one is unclaimed, a worker is in Serve, or the loop is asking for a slot or is held.
//   - Once cause is set, none is unclaimed.
type loop struct {
	Call
	job   slots.Stream
	scope *taskctx.Scope
	held  atomic.Bool // isHeld when it last changed, for workers that claim without the lock

	mu       sync.Mutex
	spans    list.List[span] // may have indexes left
	owned    list.List[span]
	inHand   int64
	counts   slots.Counts // without the successes
	asking   bool
	made     int64           // parkings beyond the buffer
	memory   *headroom.Gauge // made for the first of those
	fit      int64           // how many parked tasks the memory allows
	cause    error
	failure  error // the cause, if that is a task's error
	halted   error // the first cause from outside
	panicked error
	tally    fault.Tally
	first    span
}

// Run runs the tasks, and returns their error or raises their panic.
func Run(c Call) error {
	fault.NotNil("ctx (the context)", c.Context == nil)
	l := &loop{Call: c, scope: taskctx.NewScope(c.Pool.Labelled(c.Context)), asking: true}
	l.counts.Submitted = uint64(c.Len)
	l.list(&l.first, 0, int64(c.Len))
	l.job.Init(c.Pool, c.Priority, l.scope, l, nil)
	if err := l.job.Run(c.Len > 0); err != nil {
		return err
	}
	late := l.scope.Cause() // a cancellation wins over a clean end

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.panicked != nil {
		panic(l.panicked)
	}
	err := l.failure
	if cause := cmp.Or(l.halted, late); cause != nil {
		err = fault.Both(cause, err)
	}
	if c.GoesOn {
		return l.tally.Join(err)
	}
	return err
}

func (l *loop) list(s *span, from, end int64) {
	s.next.Store(from)
	s.end.Store(end)
	s.body = l.Body
	if l.BodyFrom != nil {
		s.body = l.BodyFrom(int(from))
	}
	l.spans.Remove(&s.link)
	if from < end {
		l.spans.Push(&s.link, s)
	}
}

// anyLeft reports whether an index is unclaimed, and if so leaves its span in front.
func (l *loop) anyLeft() bool {
	for s := l.spans.Front(); s != nil; s = l.spans.Front() {
		if s.left() > 0 {
			return true
		}
		l.spans.Pop()
	}
	return false
}

// unlock restores the invariants, and releases the lock.
func (l *loop) unlock() {
	anyLeft := l.anyLeft()
	ask := anyLeft && !l.asking && !l.isHeld()
	l.asking = l.asking || ask
	over := !anyLeft && l.inHand == 0
	counts := l.counts
	l.mu.Unlock()
	if ask {
		l.job.Ask()
	} else if over {
		l.job.Close(counts.WithSuccesses(0))
	}
}

// Counts implements slots.StreamWork. An owner claims an index only when the one before has
// succeeded, so successes need no count of their own.
func (l *loop) Counts() slots.Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	unfinished := l.inHand
	for s := l.spans.Front(); s != nil; s = s.link.Next() {
		unfinished += s.left()
	}
	return l.counts.WithSuccesses(unfinished)
}

// Resized implements slots.StreamWork. The size matters only to how many tasks may park.
func (l *loop) Resized() { l.Parked(0) }

// Parked implements slots.StreamWork. No index is taken while too many tasks are in Blocking.
func (l *loop) Parked(change int) {
	l.mu.Lock()
	defer l.unlock()
	if parked := l.job.ParkedTasks(); change > 0 && parked >= l.buffer() {
		if l.made++; l.made == 1 {
			l.memory = new(headroom.Gauge)
		}
		l.fit = headroom.Fit(l.memory.Size(l.made, parked))
	}
	l.held.Store(l.isHeld())
}

func (l *loop) buffer() int64 { return headroom.Buffer(l.Pool.Size(), 2) }

func (l *loop) isHeld() bool {
	parked := l.job.ParkedTasks()
	return l.cause != nil || parked > 0 && parked >= l.mostParked()
}

func (l *loop) mostParked() int64 {
	most := headroom.Most(l.buffer())
	if l.memory == nil {
		return most
	}
	return min(most, max(l.buffer(), l.fit))
}

// Abort implements slots.Work.
func (l *loop) Abort(cause error) {
	l.mu.Lock()
	l.halted = cmp.Or(l.halted, cause)
	l.stop(cause)
}

// stop skips the unclaimed indexes and cancels the running tasks. It releases the lock.
func (l *loop) stop(cause error) {
	if l.cause != nil {
		l.unlock()
		return
	}
	l.cause = cause
	l.held.Store(true)
	for s := l.spans.Pop(); s != nil; s = l.spans.Pop() {
		from, end := s.steal(0)
		l.counts.Canceled += uint64(end - from)
	}
	var running []*taskctx.Context
	for s := l.owned.Front(); s != nil; s = s.ownerLink.Next() {
		if ctx := s.running.Load(); ctx != nil {
			running = append(running, ctx)
		}
	}
	l.unlock()
	for _, ctx := range running {
		ctx.Cancel(cause)
	}
}
