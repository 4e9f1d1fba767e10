// Package fifo is a queue in a ring that grows as needed, and gives its memory back as
// it drains.
package fifo

const (
	smallest = 4
	kept     = 2048 // a ring of this size never shrinks
)

// A Queue is empty at its zero value. It keeps no reference to a value that has left it.
type Queue[T any] struct {
	ring      []T // its length is 0 or a power of two
	head, len int
}

// In returns an empty queue that allocates nothing until it holds two values.
func In[T any](room *[1]T) Queue[T] { return Queue[T]{ring: room[:]} }

// Len returns the number of values.
func (q *Queue[T]) Len() int { return q.len }

// At returns the value that has i values before it. The pointer is valid until the
// queue next changes.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Extend appends a zero value, and returns it as At would.
func (q *Queue[T]) Extend() *T {
	if q.len == len(q.ring) {
		q.resize(max(smallest, 2*q.len))
	}
	q.len++
	return q.At(q.len - 1)
}

// Push appends v.
func (q *Queue[T]) Push(v T) { *q.Extend() = v }

// Pop removes and returns the first value. There must be one.
func (q *Queue[T]) Pop() (v T) {
	first := &q.ring[q.head]
	v, *first = *first, v
	q.head = (q.head + 1) & (len(q.ring) - 1)
	if q.len--; len(q.ring) > kept && q.len < len(q.ring)/8 {
		q.resize(len(q.ring) / 2)
	}
	return v
}

// PopBack removes and returns the last value. There must be one.
func (q *Queue[T]) PopBack() (v T) {
	q.len--
	last := q.At(q.len)
	v, *last = *last, v
	return v
}

func (q *Queue[T]) resize(size int) {
	ring := make([]T, size)
	n := copy(ring[:q.len], q.ring[q.head:])
	copy(ring[n:q.len], q.ring)
	clear(q.ring) // it may be the room given to In
	q.ring, q.head = ring, 0
}
