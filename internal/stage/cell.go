package stage

import (
	"container/heap"
	"slices"

	"github.com/claypoole/claypoole/internal/sched"
)

// A cell carries one item through a stage. Cells are reused and never move, so a
// worker and the reader can use theirs without the lock.
type cell struct {
	stage *stage
	next  *cell // in its chain
	later *cell // in the order of the source
	rank  sched.Rank
	index int64
	done  bool
	err   error
	item  payload
}

// ticket accepts a nil cell.
func (c *cell) ticket() sched.Ticket {
	if c == nil {
		return 0
	}
	return c.rank.Ticket
}

// A payload is the typed value that a cell is part of.
type payload interface{ isItem() }

const minSlab, maxSlab = 4, 128

// newCell returns an empty cell. They are made in slabs that start small and grow.
func (s *stage) newCell() *cell {
	c := s.free
	if c == nil {
		return s.growStore()
	}
	s.free = c.next
	return c
}

func (s *stage) growStore() *cell {
	s.slab = min(max(minSlab, 2*s.slab), maxSlab)
	s.items.makeCells(int(s.slab))
	c := s.free
	s.free = c.next
	return c
}

// recycle takes back the emptied cells from first to last.
func (s *stage) recycle(first, last *cell) { last.next, s.free = s.free, first }

// A chain is a first-in, first-out list of cells. A cell is in one at most.
type chain struct {
	head, tail *cell
	len        int
}

func (l *chain) push(c *cell) {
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
func (l *chain) pop() *cell {
	c := l.head
	if c != nil {
		l.head, c.next = c.next, nil
		l.len--
	}
	return c
}

// An order lists cells as the source gave them.
type order struct{ head, tail *cell }

func (o *order) push(c *cell) {
	c.done = false
	if o.head == nil {
		o.head = c
	} else {
		o.tail.later = c
	}
	o.tail = c
}

func (o *order) pop() *cell {
	c := o.head
	o.head, c.later = c.later, nil
	return c
}

// A line holds the cells that wait to start. A stage uses one of its two parts.
type line struct {
	arrived chain
	ranked  cellHeap // if items have priorities of their own
}

// firstRank returns the rank of the cell that starts next, if there is one.
func (l *line) firstRank() sched.Rank {
	switch {
	case l.arrived.head != nil:
		return l.arrived.head.rank
	case len(l.ranked) > 0:
		return l.ranked[0].rank
	}
	return sched.Rank{}
}

// pop returns nil if the line is empty.
func (l *line) pop() *cell {
	if c := l.arrived.pop(); c != nil || len(l.ranked) == 0 {
		return c
	}
	return heap.Pop(&l.ranked).(*cell)
}

// removeFrom takes out the cells from this index on, gives each to removed, and
// returns their number.
func (l *line) removeFrom(index int64, removed func(*cell)) (n int) {
	goes := func(c *cell) bool {
		if c.index >= index {
			removed(c)
			n++
		}
		return c.index >= index
	}
	for range l.arrived.len {
		if c := l.arrived.pop(); !goes(c) {
			l.arrived.push(c)
		}
	}
	if l.ranked = slices.DeleteFunc(l.ranked, goes); n > 0 {
		heap.Init(&l.ranked)
	}
	return n
}

type cellHeap []*cell

func (h cellHeap) Len() int           { return len(h) }
func (h cellHeap) Less(i, j int) bool { return h[i].rank.Before(h[j].rank) }
func (h cellHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cellHeap) Push(c any)        { *h = append(*h, c.(*cell)) }

func (h *cellHeap) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return c
}
