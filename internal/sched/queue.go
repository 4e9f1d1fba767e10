package sched

import (
	"container/heap"

	"github.com/claypoole/claypoole/internal/list"
)

// A Ticket tells the order in which tasks arrived at a tree.
type Ticket uint64

// A Rank orders waiting tasks: highest priority first, then earliest ticket.
type Rank struct {
	Priority int
	Ticket   Ticket
}

// Before reports whether r starts before other.
func (r Rank) Before(other Rank) bool {
	return r.Priority > other.Priority || r.Priority == other.Priority && r.Ticket < other.Ticket
}

// An entry stands in a queue for a job or a subpool, with the rank of the task
// that it would start next.
type entry struct {
	rank Rank
	job  *Job  // or
	sub  *Pool // nil for a job
	link list.Link[entry]
	at   int // 1 + its index in the heap; 0 if not there
}

// A queue orders entries by rank. Most arrive in that order, and cost a constant
// time in the sorted list. Only those that jump the line go through the heap.
type queue struct {
	sorted  list.List[entry]
	jumpers entryHeap
}

// first returns the best entry. There must be one.
func (q *queue) first() *entry {
	e := q.sorted.Front()
	if len(q.jumpers) > 0 && (e == nil || q.jumpers[0].rank.Before(e.rank)) {
		return q.jumpers[0]
	}
	return e
}

// leads reports whether e is first, where that is quick to see.
func (q *queue) leads(e *entry) bool { return q.sorted.Leads(&e.link) && len(q.jumpers) == 0 }

// place gives e a new rank, and adds it if it is not in the queue.
func (q *queue) place(e *entry, r Rank) {
	old := e.rank
	e.rank = r
	if e.at == 0 && q.sorted.Front() == nil {
		q.sorted.Push(&e.link, e)
		return
	}
	if e.link.Listed() {
		next := e.link.Next()
		if (q.sorted.Front() == e || !r.Before(old)) && (next == nil || r.Before(next.rank)) {
			return
		}
	}
	q.remove(e)
	if last := q.sorted.Back(); last == nil || last.rank.Before(r) {
		q.sorted.Push(&e.link, e)
	} else {
		heap.Push(&q.jumpers, e)
	}
}

// remove takes e out of the queue, if it is there.
func (q *queue) remove(e *entry) {
	if e.link.Listed() {
		q.sorted.Remove(&e.link)
	} else if e.at > 0 {
		heap.Remove(&q.jumpers, e.at-1)
	}
}

type entryHeap []*entry

func (h entryHeap) Len() int           { return len(h) }
func (h entryHeap) Less(i, j int) bool { return h[i].rank.Before(h[j].rank) }

func (h entryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].at, h[j].at = i+1, j+1
}

func (h *entryHeap) Push(x any) {
	e := x.(*entry)
	*h = append(*h, e)
	e.at = len(*h)
}

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	e.at, (*h)[last] = 0, nil
	*h = (*h)[:last]
	if last == 0 && cap(*h) > 256 {
		*h = nil // give back what a burst took
	}
	return e
}
