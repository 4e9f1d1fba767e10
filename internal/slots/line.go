package slots

import (
	"container/heap"

	"github.com/claypoole/claypoole/internal/list"
)

// A rank orders those who wait for a slot.
type rank struct {
	resuming bool // a parked task that is ready to go on goes first
	priority int
	ticket   uint64 // the order of arrival
}

// afterWait is the priority of a resuming task that has waited for other work, and so goes ahead of
// those that are back from Blocking.
const afterWait = 1

func (r rank) before(other rank) bool {
	if r.resuming != other.resuming {
		return r.resuming
	}
	return r.priority > other.priority || r.priority == other.priority && r.ticket < other.ticket
}

// An entry stands in a line for a job, for a subpool that has room and a line of its own,
// or, with neither set, for the first submitter at the pool's door.
type entry struct {
	rank rank
	job  *Job
	sub  *Pool
	link list.Link[entry]
	at   int // 1 + its index in the heap, or 0
}

func (e *entry) inLine() bool { return e.at > 0 || e.link.Listed() }

// A line orders entries by rank. Most arrive in that order, and cost a constant time in
// the sorted list. Only those that jump the line go through the heap.
type line struct {
	len     int
	sorted  list.List[entry]
	jumpers entryHeap
}

// first returns the best entry. There must be one.
func (l *line) first() *entry {
	e := l.sorted.Front()
	if len(l.jumpers) > 0 && (e == nil || l.jumpers[0].rank.before(e.rank)) {
		return l.jumpers[0]
	}
	return e
}

// place puts e in line with the given rank, and reports whether it is new there.
func (l *line) place(e *entry, r rank) (joined bool) {
	joined = !e.inLine()
	if !joined && (l.len == 1 || e.rank == r) {
		e.rank = r
		return false
	}
	l.remove(e)
	l.len++
	e.rank = r
	if last := l.sorted.Back(); last == nil || last.rank.before(r) {
		l.sorted.Push(&e.link, e)
	} else {
		heap.Push(&l.jumpers, e)
	}
	return joined
}

// remove takes e out of line, if it is there.
func (l *line) remove(e *entry) {
	if !e.inLine() {
		return
	}
	l.len--
	if e.at == 0 {
		l.sorted.Remove(&e.link)
	} else if heap.Remove(&l.jumpers, e.at-1); len(l.jumpers) == 0 && cap(l.jumpers) > 64 {
		l.jumpers = nil
	}
}

type entryHeap []*entry

func (h entryHeap) Len() int           { return len(h) }
func (h entryHeap) Less(i, j int) bool { return h[i].rank.before(h[j].rank) }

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
	(*h)[last], *h, e.at = nil, (*h)[:last], 0
	return e
}
