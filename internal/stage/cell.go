package stage

import (
	"container/heap"

	"github.com/claypoole/claypoole/internal/sched"
)

// A cell carries one item through a stage. Cells are reused and never move, so a
// worker and the reader can use theirs without the lock.
type cell[T, R any] struct {
	stage *stage[T, R]
	next  *cell[T, R] // in its chain
	later *cell[T, R] // in the order of the source
	rank  sched.Rank
	index int64
	done  bool
	err   error
	in    T
	out   R
}

func (c *cell[T, R]) takeInput() (in T) {
	in, c.in = c.in, in
	return in
}

func (c *cell[T, R]) takeResult() (out R, err error) {
	out, c.out = c.out, out
	err, c.err = c.err, err
	return out, err
}

// A chain is a first-in, first-out list of cells. A cell is in one at most.
type chain[T, R any] struct {
	head, tail *cell[T, R]
	len        int
}

func (l *chain[T, R]) push(c *cell[T, R]) {
	c.next = nil
	if l.head == nil {
		l.head = c
	} else {
		l.tail.next = c
	}
	l.tail = c
	l.len++
}

// pop returns nil if the chain is empty.
func (l *chain[T, R]) pop() *cell[T, R] {
	c := l.head
	if c != nil {
		l.head, c.next = c.next, nil
		l.len--
	}
	return c
}

// An order lists cells as the source gave them.
type order[T, R any] struct{ head, tail *cell[T, R] }

func (o *order[T, R]) push(c *cell[T, R]) {
	c.done = false
	if o.head == nil {
		o.head = c
	} else {
		o.tail.later = c
	}
	o.tail = c
}

func (o *order[T, R]) pop() *cell[T, R] {
	c := o.head
	o.head, c.later = c.later, nil
	return c
}

// A store hands out cells. It makes them in slabs that start small and grow.
type store[T, R any] struct {
	free *cell[T, R]
	slab int // the size of the last one
}

const minSlab, maxSlab = 8, 128

func (st *store[T, R]) grow(s *stage[T, R]) {
	st.slab = min(max(minSlab, 2*st.slab), maxSlab)
	slab := make([]cell[T, R], st.slab)
	for i := len(slab) - 1; i >= 0; i-- {
		slab[i].stage = s
		st.put(&slab[i], &slab[i])
	}
}

func (st *store[T, R]) get(s *stage[T, R]) *cell[T, R] {
	if st.free == nil {
		st.grow(s)
	}
	c := st.free
	st.free = c.next
	return c
}

// put takes back the emptied cells from first to last.
func (st *store[T, R]) put(first, last *cell[T, R]) {
	last.next, st.free = st.free, first
}

// A line holds the cells that wait to start. A stage uses one of its two parts.
type line[T, R any] struct {
	arrived chain[T, R]
	ranked  cellHeap[T, R] // if items have priorities of their own
}

// firstRank returns the rank of the cell that starts next, if there is one.
func (l *line[T, R]) firstRank() sched.Rank {
	switch {
	case l.arrived.head != nil:
		return l.arrived.head.rank
	case len(l.ranked) > 0:
		return l.ranked[0].rank
	}
	return sched.Rank{}
}

// pop returns nil if the line is empty.
func (l *line[T, R]) pop() *cell[T, R] {
	if len(l.ranked) > 0 {
		return heap.Pop(&l.ranked).(*cell[T, R])
	}
	return l.arrived.pop()
}

type cellHeap[T, R any] []*cell[T, R]

func (h cellHeap[T, R]) Len() int           { return len(h) }
func (h cellHeap[T, R]) Less(i, j int) bool { return h[i].rank.Before(h[j].rank) }
func (h cellHeap[T, R]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cellHeap[T, R]) Push(c any)        { *h = append(*h, c.(*cell[T, R])) }

func (h *cellHeap[T, R]) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return c
}
