package stage

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/wake"
)

// A readerState is what the reader is asleep for.
type readerState uint8

const (
	nothing readerState = iota
	aResult             // or the end of the results
	theEnd              // of all that the stage has started
)

// maxBatch bounds the results that the reader takes in one turn of the lock.
const maxBatch = 128

// A reader is the chain.Cursor over a stage's results.
type reader[T, R any] struct {
	stage     *stage[T, R]
	loopStop  *chain.Stop // halts the stage; nil unless a stage or glue is the reader
	listener  *chain.Listener
	wait      slots.Wait
	bell      wake.Bell
	enclosing *chain.Stop // of the user's source that the loop is in, if any
	excuse    *excuse

	// These belong to the reader's goroutine.
	batch    []result[R]
	next     int   // in batch
	first    int64 // results that came before the batch
	cost     int64 // of the result that the loop has
	charged  bool  // the budget has not been told that it is handled
	reported bool  // the batch counts as delivered already
	simple   bool  // and none of its results is charged or hidden
	ended    bool
	mortal   bool // a context or a stop can end the loop

	// The stage's lock guards these, which matter only while tasks are brief.
	quick    bool // over its last batch
	refilled time.Duration
}

// read begins the loop of the goroutine at here.
func (s *stage[T, R]) read(here chain.Frame, loopStop *chain.Stop) *reader[T, R] {
	r, bell := &s.reader, wake.NewBell()
	s.lock()
	if s.hasReader {
		s.mu.Unlock()
		fault.Misuse("the results of an eager map can be ranged over only once; " +
			"keep them with slices.Collect, or use package lazy, whose maps run afresh for each loop")
	}
	r.stage, r.loopStop, r.enclosing, r.bell, r.mortal = s, loopStop, here.Stop, bell, loopStop != nil || s.scope.CanEnd()
	s.hasReader, s.isRead, s.hooks.attended = true, true, s.Pool.Serial()
	s.unlock()

	r.wait.Begin(here.By, &s.job.Job, &s.agent)
	if loopStop != nil {
		r.listener = loopStop.Listen(r.haltChain)
	} else if here.Stop != nil && s.Fallible == nil && s.Form != Effects {
		r.excuseSource(here.Stop)
	}
	return r
}

// haltChain halts the stage, and so all before it. It is called when loopStop fires, or by Close for a
// loop that was left early. If there is no stop, the cause is context.Canceled.
func (r *reader[T, R]) haltChain() {
	r.stage.Abort(r.loopStop.Cause())
	r.loopStop.Blame(r.stage.stopUpstream())
}

// Next implements chain.Cursor.
func (r *reader[T, R]) Next(interrupt <-chan struct{}) (v R, _ chain.Status, _ error) {
	s := r.stage
	for !r.ended {
		if r.charged {
			s.budget.release(r.cost)
		}
		if r.charged || s.lazy {
			r.charged = false
			r.report()
		}
		switch {
		case r.isCancelled():
			status, err := r.cancelled()
			return v, status, err
		case r.next < len(r.batch):
			next := &r.batch[r.next]
			state := next.state
			r.cost, r.charged = next.cost, next.charged
			value, err := r.pop()
			if !s.lazy && !r.reported {
				r.report()
			}
			if state == ready {
				s.gauges.countDelivery()
				return value, chain.Item, err
			}
		default:
			if end, status := r.refill(interrupt); status == chain.Interrupted {
				return v, status, nil
			} else if status == chain.End {
				return r.deliverEnd(end)
			}
		}
	}
	return v, chain.End, nil
}

// YieldBatch implements chain.Batcher.
func (r *reader[T, R]) YieldBatch(yield func(R, error) bool) bool {
	for r.simple && r.next < len(r.batch) && !r.isCancelled() {
		if !yield(r.pop()) {
			return false
		}
	}
	return true
}

func (r *reader[T, R]) isCancelled() bool { return r.stage.halted.Load() || r.mortal && r.isDoomed() }

func (r *reader[T, R]) isDoomed() bool { return r.stage.scope.Ended() || r.loopStop.Fired() }

func (r *reader[T, R]) pop() (R, error) {
	next := &r.batch[r.next]
	value, err := next.value, next.err
	*next = result[R]{}
	r.next++
	return value, err
}

// report tells the driver of the loop's progress. It is called without the lock.
func (r *reader[T, R]) report() {
	if !r.reported {
		r.stage.progress.Store(r.first + int64(r.next))
	}
	jitter.Step()
	if r.stage.starved.Load() {
		r.stage.review()
	}
}

// refill waits for results and takes them into the batch, or returns how the stage has ended.
func (r *reader[T, R]) refill(interrupt <-chan struct{}) (end result[R], _ chain.Status) {
	s := r.stage
	s.lockAndBook()
	defer s.unlock()
	r.quick = s.pace.brief && s.now()-r.refilled < time.Duration(len(r.batch))*fastRead
	if s.pace.brief && s.sprint == nil && !s.hasResult() && !r.wait.Lends() { // results will come sooner than a sleep would pay
		r.giveWay()
	}
	for !s.hasResult() && !s.halted.Load() {
		if s.endIsDue() {
			if s.scope.Ended() {
				break // a cancellation wins the tie
			}
			end, s.failure = s.failure, end
			return end, chain.End
		}
		if wake.Received(interrupt) || !r.sleep(aResult, interrupt) {
			return end, chain.Interrupted
		}
	}
	front, n := s.results.Front(), 0
	front = front[:min(len(front), maxBatch)]
	for n < len(front) && front[n].state != pending {
		n++
	}
	r.batch, r.first, r.next = append(r.batch[:0], front[:n]...), s.firstResult, 0
	s.results.Drop(n)
	s.firstResult += int64(n)
	// A reader that has been keeping up reports once for the batch. The backlog leaves room for that.
	r.reported = s.pace.earned > 0 && s.givenBacklog == byDefault && !s.lazy && s.gauges == nil
	r.simple = r.reported && s.budget == nil && !s.policy.Hides()
	if r.reported {
		s.progress.Store(s.firstResult)
	}
	if s.pace.brief {
		r.refilled = s.now()
	}
	return end, chain.Item
}

func (s *stage[T, R]) hasResult() bool {
	return s.results.Len() > 0 && s.results.At(0).state != pending
}

func (s *stage[T, R]) popResult() result[R] {
	s.firstResult++
	return s.results.Pop()
}

// readerMayGo is asked while the reader is asleep.
func (s *stage[T, R]) readerMayGo() bool {
	if s.awaits == theEnd {
		return s.isQuiet()
	}
	return s.hasResult() || s.halted.Load() || s.endIsDue() || s.isClosable()
}

// sleep releases the lock meanwhile, and reports false if it was interrupted.
func (r *reader[T, R]) sleep(until readerState, interrupt <-chan struct{}) (rung bool) {
	s := r.stage
	s.awaits, s.readerAway = until, true
	r.reviewExcuse()
	r.wait.Arm()
	s.unlock()
	jitter.Step()
	r.wait.Lend()
	rung = r.bell.Await(interrupt)
	r.wait.Resume(s.halted.Load(), &s.sourceStop)
	s.lockAndBook()
	s.awaits, s.readerAway = nothing, false
	r.reviewExcuse()
	s.tidy() // which closes the stage, if that was left to the reader
	return rung
}

// giveWay lets other goroutines run. It releases the lock meanwhile.
func (r *reader[T, R]) giveWay() {
	s := r.stage
	s.readerAway = true
	s.unlock()
	runtime.Gosched()
	s.lockAndBook()
	s.readerAway = false
	s.tidy()
}

func (r *reader[T, R]) wake() {
	r.wait.Wake()
	r.bell.Ring()
}

func (r *reader[T, R]) deliverEnd(end result[R]) (R, chain.Status, error) {
	r.ended = true
	switch {
	case end.state == panicked:
		panic(end.err)
	case end.err != nil:
		return end.value, chain.Item, end.err
	}
	return end.value, chain.End, nil
}

// cancelled ends the loop of a stage that was halted, or is about to be.
func (r *reader[T, R]) cancelled() (chain.Status, error) {
	s := r.stage
	r.ended = true
	if r.loopStop.Fired() {
		return chain.End, nil
	}
	if cause := s.scope.Cause(); cause != nil {
		s.Abort(cause)
	}
	failure := s.stopUpstream()
	s.lock()
	cause, p := s.haltCause, s.panicked
	s.mu.Unlock()
	if p != nil && errors.Is(cause, p) {
		panic(p)
	}
	return chain.Item, fault.Both(cause, failure)
}

// Close implements chain.Cursor.
func (r *reader[T, R]) Close(unwinding bool) {
	s := r.stage
	if r.enclosing != nil && (s.halted.Load() || r.loopStop.Fired()) {
		// A source is not stuck while it waits for a stage that a stop has reached.
		r.enclosing.Excuse(1)
		defer r.enclosing.Excuse(-1)
	}
	s.lock()
	if !s.isOver() || s.results.Len() > 0 || r.next < len(r.batch) || s.failure.err != nil {
		s.mu.Unlock()
		r.haltChain()
		s.lock()
	}
	for i := r.next; i < len(r.batch); i++ {
		s.discard(&r.batch[i], cmp.Or(s.haltCause, s.cause))
	}
	r.batch, r.ended = nil, true
	s.sweepHere()
	for !s.isOver() {
		r.sleep(theEnd, nil)
	}
	p := s.panicked
	s.endLoop()
	s.unlock()

	r.wait.End()
	r.listener.Close()
	if p != nil && !unwinding {
		panic(p)
	}
}
