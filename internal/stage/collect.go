package stage

import (
	"cmp"
	"slices"

	"github.com/claypoole/claypoole/internal/jitter"
)

// This file moves the results of a sprint from its track to the stage.

// collectFirstDone collects the tasks that are done, up to the first that is not.
func (s *stage[T, R]) collectFirstDone() {
	t := s.sprint
	from := t.booked
	if t.crew == 1 { // its tasks finish in order, so those that are counted need no look
		t.booked = max(from, t.counted)
	}
	for t.booked < s.pulled && t.at(t.booked).mark.Load() == done(t.booked) {
		t.booked++
	}
	s.collect(from, t.booked)
}

// collectAnyDone collects each task that is done, also behind one that is not.
func (s *stage[T, R]) collectAnyDone() {
	t := s.sprint
	for i, head := t.booked, min(t.head.Load(), s.pulled); i < head; i++ {
		jitter.Step()
		if t.at(i).mark.CompareAndSwap(done(i), seized(i)) {
			t.gathered = append(t.gathered, i)
		}
	}
	s.collectGathered()
	for t.booked < s.pulled && t.at(t.booked).mark.Load() == seized(t.booked) {
		t.booked++
	}
}

// collectGathered keeps the order in which the tasks finished.
func (s *stage[T, R]) collectGathered() {
	t := s.sprint
	slices.SortStableFunc(t.gathered, func(a, b int64) int { return cmp.Compare(t.at(a).order, t.at(b).order) })
	for _, i := range t.gathered {
		s.collect(i, i+1)
	}
	t.gathered = t.gathered[:0]
}

func (s *stage[T, R]) collect(from, end int64) {
	t, n, first := s.sprint, int(end-from), int(from-s.firstResult)
	if s.Form == Unordered {
		first = s.results.Len()
		s.results.Grow(n)
	}
	switch {
	case s.Form == Effects:
		for i := from; i < end; i++ {
			t.at(i).ctx = nil
			s.budget.release(t.at(i).cost)
		}
	case s.Fallible == nil && s.budget == nil:
		for i := range n {
			r := s.results.At(first + i)
			r.value, r.state = take(&t.at(from+int64(i)).output), ready
		}
	default:
		for i := range n {
			c, r := t.at(from+int64(i)), s.results.At(first+i)
			r.value, r.ctx, r.cost, r.charged, r.state = take(&c.output), take(&c.ctx), c.cost, s.budget != nil, ready
		}
	}
	if s.Form != Effects {
		s.gauges.countStored(n)
	}
	if s.gate != nil {
		s.gate.keys.drop(from, end)
	}
	s.dropIfAbandoned()
}
