// Package fifo is a queue in a ring that grows as needed, and gives its memory back as
// it drains.
package fifo

const (
	smallest = 4
	small    = 16    // below this a ring grows fourfold
	kept     = 16384 // a ring of this size never shrinks
)

// A Queue is empty at its zero value. It keeps no reference to a value that has left it.
type Queue[T any] struct {
	head, len int
	ring      []T // its length is 0 or a power of two
}

// Reserve makes the first ring of an empty queue.
func (q *Queue[T]) Reserve() { q.ring = make([]T, smallest) }

// Len returns the number of values.
func (q *Queue[T]) Len() int { return q.len }

// At returns the value that has i values before it. The pointer is valid until the
// queue next changes.
func (q *Queue[T]) At(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Extend appends a zero value, and returns it as At would.
func (q *Queue[T]) Extend() *T {
	if q.len == len(q.ring) {
		q.enlarge()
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
	q.advance(1)
	return v
}

// Drop removes the first n values.
func (q *Queue[T]) Drop(n int) {
	front := q.ring[q.head:min(q.head+n, len(q.ring))]
	clear(front)
	clear(q.ring[:n-len(front)])
	q.advance(n)
}

// Front returns the first values, as many as lie side by side. It is valid as At is.
func (q *Queue[T]) Front() []T { return q.ring[q.head:min(q.head+q.len, len(q.ring))] }

func (q *Queue[T]) advance(n int) {
	q.head, q.len = (q.head+n)&(len(q.ring)-1), q.len-n
	if len(q.ring) > kept && q.len < len(q.ring)/8 {
		q.resize(len(q.ring) / 2)
	}
}

// Grow appends n zero values.
func (q *Queue[T]) Grow(n int) {
	for q.len+n > len(q.ring) {
		q.enlarge()
	}
	q.len += n
}

// Truncate removes all but the first n values.
func (q *Queue[T]) Truncate(n int) {
	var zero T
	for ; q.len > n; q.len-- {
		*q.At(q.len - 1) = zero
	}
}

func (q *Queue[T]) enlarge() {
	if size := len(q.ring); size < small {
		q.resize(max(smallest, 4*size))
	} else {
		q.resize(2 * size)
	}
}

func (q *Queue[T]) resize(size int) {
	ring := make([]T, size)
	n := copy(ring[:q.len], q.ring[q.head:])
	copy(ring[n:q.len], q.ring)
	q.ring, q.head = ring, 0
}
