package stage

import (
	"runtime"
	"time"

	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A worker is one call of Serve.
type worker[T, R any] struct {
	started[T]
	result  result[R]
	running bool
	track   *track[T, R]  // while it is a member
	took    time.Duration // the task's time, if it was timed
}

// Serve implements slots.Work. It runs waiting items until there is none, or the slot is wanted.
func (s *stage[T, R]) Serve(slot *slots.Slot) {
	var w worker[T, R]
	defer func() {
		if w.running {
			s.Pool.Catch(recover(), s.panicSettler(w))
		}
	}()
	s.lockAndBook()
	if s.asking = false; s.gauges != nil {
		s.gauges.inLine = false
	}
	s.serving++
	for keep := true; keep && s.hasWork(slot); {
		if s.sprint != nil {
			s.runSprint(&w, slot)
		} else {
			s.start(&w)
			// Whoever unlock wakes is put behind this goroutine, where an idle core is slow to find it.
			if brief := s.pace.brief; (s.unlock() || s.queued.Load() > 0) && brief {
				runtime.Gosched()
			}
			s.run(&w, slot)
		}
		keep = slot.Undisturbed()
		s.lockAndBook()
		s.finish(&w)
		if s.awaits != nothing && s.reader.wait.Lends() && s.readerMayGo() {
			s.reader.wait.Offer(slot) // a task goes on before the next item starts, and may need this slot
			keep = false
		}
		if !keep {
			s.unlock()
			s.reader.wait.Retract(slot)
			keep = slot.Keep()
			s.lockAndBook()
		}
	}
	s.leave()
}

func (s *stage[T, R]) panicSettler(w worker[T, R]) func(error) {
	return func(p error) {
		w.result = result[R]{err: p, state: panicked}
		s.lock()
		s.finish(&w)
		s.leave()
	}
}

// hasWork reports whether there is an item to start on this slot, or a sprint to join.
func (s *stage[T, R]) hasWork(slot *slots.Slot) bool {
	if t := s.sprint; t != nil {
		return t.members < t.crew && slot.MayIdle() && !s.job.Doomed()
	}
	return s.startable() > 0 && !s.job.Doomed() && !slot.MetPause()
}

// start gives w the next item.
func (s *stage[T, R]) start(w *worker[T, R]) {
	if s.gate != nil {
		w.item = s.leaveGate()
	} else {
		w.item = s.waiting.Pop()
	}
	if s.Fallible != nil {
		w.result.ctx = s.contexts.New(s.scope)
		w.seat = s.registerContext(w.item.index, w.result.ctx)
	}
}

// run runs w's task. It is called without the lock.
func (s *stage[T, R]) run(w *worker[T, R], slot *slots.Slot) {
	var began time.Duration
	timed := s.gauges != nil || isSample(w.item.index)
	if timed {
		began = s.now()
	}
	w.running, w.result.state = true, ready
	if r := &w.result; s.Fallible == nil {
		r.value = s.Plain(w.item.value)
	} else {
		slot.Relabel()
		if r.value, r.err = s.Fallible(r.ctx, w.item.value); r.err != nil {
			s.judge(w)
		}
	}
	w.running = false
	if timed {
		w.took = s.now() - began
	}
}

// judge applies the options to the error of w's task. It is called without the lock.
func (s *stage[T, R]) judge(w *worker[T, R]) {
	s.job.Poll() // the error may be only an echo of the caller's context
	r := &w.result
	if r.err = s.policy.Apply(r.ctx, w.item.value, int(w.item.index), r.err); r.err == nil {
		*r = result[R]{state: hidden}
	}
}

// finish stores the result of w's task, and empties w. In a sprint, collect does that for successes.
func (s *stage[T, R]) finish(w *worker[T, R]) {
	it, r := &w.item, &w.result
	if r.err != nil || r.state > ready {
		s.endSprint()
	}
	if w.track != nil && !s.leaveTrack(w) {
		return
	}
	s.unfinished--
	if r.err != nil || r.state != ready {
		s.counts.Failed++
	}
	r.cost, r.charged = it.cost, s.budget != nil
	if s.hasSeats() {
		s.seats.give(w.seat)
	}
	switch {
	case r.state == panicked || r.err != nil && !s.policy.GoesOn():
		s.failTask(it.index, *r)
	case it.index >= s.cutoff:
		s.finishLate(r)
	case s.Form == Effects:
		s.finishEffect(r)
	default:
		*s.placeFor(it.index) = *r
		if r.state == ready {
			s.gauges.countStored(1)
		}
	}
	took := take(&w.took)
	if s.gauges != nil {
		s.gauges.busy += took
	}
	if isSample(it.index) {
		s.sampled(took)
	}
	if it.lane != nil {
		s.releaseKey(it.lane)
	}
	if len(s.fences.queue) > 0 {
		s.fences.finished(it.index)
		s.passFences()
	}
	s.dropIfAbandoned()
	*it, *r = item[T]{}, result[R]{}
}

// placeFor returns where the result of an item goes.
func (s *stage[T, R]) placeFor(index int64) *result[R] {
	if s.Form == Ordered {
		return s.results.At(int(index - s.firstResult))
	}
	return s.results.Extend()
}

func (s *stage[T, R]) finishEffect(r *result[R]) {
	if r.err != nil {
		s.tally.Add(r.err)
	}
	s.budget.release(r.cost)
}

// leave ends a worker's service, and releases the lock.
func (s *stage[T, R]) leave() {
	s.serving--
	if t := s.sprint; t != nil && t.members < t.crew {
		s.yieldToCrowd()
	}
	doomed := s.startable() > 0 && s.job.Doomed()
	s.unlock()
	if doomed {
		s.job.Poll()
	}
}

// Parked implements slots.StreamWork.
func (s *stage[T, R]) Parked(change int) {
	s.lock()
	defer s.unlock()
	s.parked += int64(change)
	s.serving -= change
}

// registerContext puts the context of a task that starts where a cut will find it.
func (s *stage[T, R]) registerContext(index int64, ctx *taskctx.Context) (seat int) {
	if s.hasSeats() {
		return s.seats.take(ctx)
	}
	if s.Form == Ordered {
		s.placeFor(index).ctx = ctx
	}
	return 0
}

func (s *stage[T, R]) hasSeats() bool { return s.Fallible != nil && s.Form != Ordered }

// seats hold the contexts of the running tasks, unless the stage is ordered.
type seats struct {
	all      []seat
	nextFree int // len(all) if none is
}

type seat struct {
	ctx      *taskctx.Context // nil unless a task is running, and has not been cut
	nextFree int
}

func (s *seats) take(ctx *taskctx.Context) int {
	i := s.nextFree
	if i == len(s.all) {
		s.all = append(s.all, seat{nextFree: i + 1})
	}
	s.all[i].ctx, s.nextFree = ctx, s.all[i].nextFree
	return i
}

func (s *seats) give(i int) { s.all[i], s.nextFree = seat{nextFree: s.nextFree}, i }
