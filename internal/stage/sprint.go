package stage

import (
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/claypoole/claypoole/internal/jitter"
)

// In a sprint, short tasks go by a track (track.go) and not through the lock, and the workers
// keep their slots while they wait for the driver. A track knows only successes.
//
// The method lock ends a sprint, and leaves each item where it would be had there been none. So the
// code of a failure, a Resize or Stats need not know of sprints. Only the steps of a steady flow do.
// They call lockAndBook instead, which books what has been pulled and what has finished.
//
// Invariants, during a sprint:
//   - There is no cutoff and no fence, and no item is parked or waits outside the track.
//   - The pace's timer runs, and books the results however long the next task or pull takes.
//   - With keys there is one worker and no other task, so the track needs no lanes.
//   - No request of the stage stays in line, where it would take each idle slot that the pool reclaims.
//   - The reader is not a sleeping task, which would need the slot of the task that wakes it.
//   - Whoever leaves the reader or the driver asleep sets watched, and then books. A worker marks a
//     task as done, and the last to do so looks at watched before it idles. So one of them sees the other.

// A started item is one whose task is running.
type started[T any] struct {
	item item[T]
	seat int
}

// wantsSprint reports whether one should begin once no item is waiting.
func (s *stage[T, R]) wantsSprint() bool {
	switch p := &s.pace; {
	case p.crew == 0 || p.crowded || s.priority != nil || s.parked > 0 || len(s.fences.queue) > 0 || s.isAwaitedByTask():
		return false
	case reflect.TypeFor[cell[T, R]]().Size() > maxCellSize:
		return false
	case s.gate != nil: // all that is on the track may have to park
		return s.sprintCrew() == 1 && (s.givenBacklog == byDefault || s.givenBacklog >= s.buffer)
	}
	return s.gauges == nil || s.sprintCrew() == 1 // several would count their yields as busy
}

// sprintCrew returns how many workers a sprint takes. None of them meets a lock, so none need stand by.
func (s *stage[T, R]) sprintCrew() int { return min(s.pace.crew, s.pace.cores, s.Pool.Size()) }

func (s *stage[T, R]) isAwaitedByTask() bool {
	return s.awaitsResults() && s.reader.wait.Lends()
}

func (s *stage[T, R]) awaitsResults() bool { return s.awaits == aResult && s.Form != Effects }

// beginSprint is called by the driver, with an item in hand. It reports whether a sprint has begun.
func (s *stage[T, R]) beginSprint() bool {
	if !s.wantsSprint() || s.asking || s.startable() > 0 || s.gate != nil && s.unfinished > 0 {
		return false
	}
	if s.track == nil {
		s.track = newTrack[T, R]()
	}
	t := s.track
	if t.members > 0 { // of the sprint before
		return false
	}
	t.crew, t.low = s.sprintCrew(), int64(s.pace.lowWater(min(s.buffer, trackPlaces)))
	t.booked, t.counted = s.pulled, s.pulled
	t.open(s.pulled)
	s.sprint = t
	return true
}

// extendSprint tells the driver, which may pull, how far it may go without the lock.
func (s *stage[T, R]) extendSprint() {
	t := s.sprint
	room, places := s.roomByReader(), int64(trackPlaces)
	if !s.lazy { // tasks from before the sprint may still have some
		places = min(places, s.buffer-s.unfinished+s.unfinishedOnTrack())
	}
	if s.gauges != nil { // the driver must sleep where the meter hears of it
		room, places = min(room, places-s.unfinishedOnTrack()), math.MaxInt64
	}
	t.limit = min(s.pulled+max(1, room), t.booked+trackSize)
	t.places.Store(places)
	t.until = t.next
}

// leaveTrack follows a member's return to the lock. It reports whether w has a result.
func (s *stage[T, R]) leaveTrack(w *worker[T, R]) bool {
	t := take(&w.track)
	t.members--
	if s.gauges != nil {
		s.gauges.busy += take(&w.took)
	}
	if w.result.state == pending {
		return false
	}
	i := slices.IndexFunc(t.running, func(r started[T]) bool { return r.item.index == w.item.index })
	w.started = t.running[i]
	t.running = slices.Delete(t.running, i, i+1)
	t.at(w.item.index).ctx = nil
	return true
}

// book brings the stage up to date with its sprint.
func (s *stage[T, R]) book() {
	t := s.sprint
	finished := t.finished.Load()
	jitter.Step()
	s.count(t.tail.Load() - s.pulled)
	s.countFinished(finished)
	if s.Form == Unordered && t.crew > 1 {
		s.collectAnyDone()
	} else {
		s.collectFirstDone()
	}
	if t.sample.Load() != 0 {
		s.sampled(time.Duration(t.sample.Swap(0)))
	}
}

func (s *stage[T, R]) countFinished(finished int64) {
	s.unfinished -= finished - s.sprint.counted
	s.sprint.counted = finished
}

// endSprint ends the sprint, if there is one.
func (s *stage[T, R]) endSprint() {
	t := s.sprint
	if t == nil {
		return
	}
	head, tail := t.close()
	s.count(tail - s.pulled)
	for i := t.booked; i < tail; i++ {
		c := t.at(i)
		jitter.Step()
		if i < head {
			if was := c.mark.Swap(seized(i)); was == done(i) {
				t.gathered = append(t.gathered, i)
				continue
			} else if was == seized(i) {
				continue
			}
		}
		it := item[T]{index: i, cost: c.cost}
		if i >= head {
			it.value, c.ctx = take(&c.input), nil
		}
		switch passes := s.gate == nil || s.takeKey(&it, place(i)); {
		case i < head:
			t.running = append(t.running, started[T]{it, s.registerContext(i, c.ctx)})
		case passes:
			s.waiting.Push(it)
		}
	}
	s.collectGathered()
	s.countFinished(head - int64(len(t.running)))
	s.sprint = nil
	t.watched.Store(false)
}

// yieldToCrowd ends a sprint that cannot have its slots. None begins before the next tick.
func (s *stage[T, R]) yieldToCrowd() {
	if s.sprint != nil {
		s.pace.crowded = true
		s.endSprint()
	}
}

// reviewSprint precedes the decision whom to wake.
func (s *stage[T, R]) reviewSprint() {
	t := s.sprint
	if s.isWatching() && !t.watched.Load() {
		t.watched.Store(true)
		jitter.Step()
		s.book()
	}
	if t.crew != s.sprintCrew() || s.isAwaitedByTask() {
		s.endSprint()
	}
}

func (s *stage[T, R]) isWatching() bool { return s.awaitsResults() || s.driver == asleep }

// lowerWatch follows that decision.
func (s *stage[T, R]) lowerWatch() {
	if t := s.sprint; !s.isWatching() && t.watched.Load() {
		t.watched.Store(false)
	}
}

// isWaitingOnTrack reports whether a sprint has items that need only a worker.
func (s *stage[T, R]) isWaitingOnTrack() bool {
	return s.sprint != nil && s.sprint.head.Load() < s.pulled
}

func (s *stage[T, R]) unfinishedOnTrack() int64 {
	if s.sprint == nil {
		return 0
	}
	return s.pulled - s.sprint.counted
}
