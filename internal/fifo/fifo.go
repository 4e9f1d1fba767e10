// Package fifo is a queue of linked segments: it grows without copying, and
// gives its memory back as it drains.
package fifo

const (
	minSegment = 4
	maxSegment = 512
)

// A Queue is empty at its zero value. Once drained it keeps at most two segments.
type Queue[T any] struct {
	head, tail *segment[T]
	spare      *segment[T] // spares a steady flow from allocating
	taken      int         // how many of head's values are gone
}

type segment[T any] struct {
	values []T
	next   *segment[T]
}

// Push appends v.
func (q *Queue[T]) Push(v T) {
	if q.tail == nil || len(q.tail.values) == cap(q.tail.values) {
		q.grow()
	}
	q.tail.values = append(q.tail.values, v)
}

func (q *Queue[T]) grow() {
	if q.tail == nil {
		q.tail = &segment[T]{values: make([]T, 0, minSegment)}
		q.head = q.tail
		return
	}
	s, size := q.spare, min(2*cap(q.tail.values), maxSegment)
	if s == nil || cap(s.values) < size {
		s = &segment[T]{values: make([]T, 0, size)}
	}
	q.tail.next, q.tail, q.spare = s, s, nil
}

// Front returns the first value, or the zero value if there is none.
func (q *Queue[T]) Front() (v T) {
	if q.head != nil && q.taken < len(q.head.values) {
		v = q.head.values[q.taken]
	}
	return v
}

// Second returns the value after the first, or the zero value if there is none.
func (q *Queue[T]) Second() (v T) {
	switch s := q.head; {
	case s == nil:
	case q.taken+1 < len(s.values):
		v = s.values[q.taken+1]
	case s.next != nil:
		v = s.next.values[0]
	}
	return v
}

// Pop removes and returns the first value. There must be one.
func (q *Queue[T]) Pop() (v T) {
	s := q.head
	v, s.values[q.taken] = s.values[q.taken], v
	if q.taken++; q.taken == len(s.values) {
		s.values, q.taken = s.values[:0], 0
		if s.next != nil {
			q.head, q.spare, s.next = s.next, s, nil
		}
	}
	return v
}
