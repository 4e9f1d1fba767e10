package stage

import (
	"container/heap"
	"slices"

	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/slots"
)

// A gate holds the items that do not simply start in the order of the source: those that
// have a priority, and those that wait or have waited for their key (keys.go).
type gate[T any] struct {
	passed ranking[T] // may start
	ranked bool
	shown  int // the priority that the job has

	keys        keys[T] // or nil
	awaitingKey int64   // items that are parked in its lanes
}

func newGate[T, R any](p *plan[T, R]) *gate[T] {
	if p.priority == nil && p.newKeys == nil {
		return nil
	}
	g := &gate[T]{ranked: p.priority != nil, shown: p.Priority}
	if p.newKeys != nil {
		g.keys = p.newKeys()
	}
	return g
}

func (g *gate[T]) itemsAwaitingKey() int64 {
	if g == nil {
		return 0
	}
	return g.awaitingKey
}

// rank calls the user's function, so it is called without the lock. It reports whether a later item
// may outrank this one. None can if it finds a slot free, since it then never waits.
func (s *stage[T, R]) rank(it *item[T]) (contends bool) {
	it.priority = s.priority(it.value)
	s.lock()
	waiting, ranked := s.waiting.Len(), len(s.gate.passed)
	s.mu.Unlock()
	return ranked > 0 || int64(waiting) >= s.job.Room()
}

// isNext reports whether the first of the waiting items starts before those in the gate.
func (g *gate[T]) isNext(waiting *fifo.Queue[item[T]]) bool {
	return waiting.Len() > 0 && (len(g.passed) == 0 || g.ranked || waiting.At(0).index < g.passed[0].index)
}

// leaveGate returns the item that starts next.
func (s *stage[T, R]) leaveGate() (it item[T]) {
	if s.gate.isNext(&s.waiting) {
		it = s.waiting.Pop()
	} else {
		it = s.gate.passed.pop()
	}
	if it.lane != nil {
		s.startWithKey(it.lane)
	}
	return it
}

// rerank gives the job the priority of the next item, and reports whether that is news.
func (g *gate[T]) rerank(job *slots.Stream, waiting *fifo.Queue[item[T]]) bool {
	priority := g.shown
	switch {
	case !g.ranked:
	case g.isNext(waiting):
		priority = waiting.At(0).priority
	case len(g.passed) > 0:
		priority = g.passed[0].priority
	}
	if priority == g.shown {
		return false
	}
	g.shown = priority
	job.SetPriority(priority)
	return true
}

// cutGate skips the items from the cutoff on.
func (s *stage[T, R]) cutGate() {
	g := s.gate
	g.passed = slices.DeleteFunc(g.passed, func(it item[T]) bool {
		if it.index >= s.cutoff {
			s.skipAdmitted(it)
		}
		return it.index >= s.cutoff
	})
	heap.Init(&g.passed)
	if g.awaitingKey > 0 {
		s.cutLanes()
	}
}

// A ranking is a heap of items: the highest priority first, then the order of the source.
type ranking[T any] []item[T]

func (h ranking[T]) Len() int      { return len(h) }
func (h ranking[T]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h ranking[T]) Less(i, j int) bool {
	return h[i].priority > h[j].priority || h[i].priority == h[j].priority && h[i].index < h[j].index
}

// Push and Pop complete heap.Interface. They only resize, since to pass an item through
// them would allocate.
func (h *ranking[T]) Push(any) {}

func (h *ranking[T]) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *ranking[T]) push(it item[T]) {
	*h = append(*h, it)
	heap.Push(h, nil)
}

func (h *ranking[T]) pop() (it item[T]) {
	it, (*h)[0] = (*h)[0], it
	heap.Pop(h)
	return it
}
