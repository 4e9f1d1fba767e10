package fifo

const chunk = 256

// A Long is a queue that may hold millions of values, of which only the first few are looked
// at. The others wait in chunks, so it never copies them to grow.
type Long[T any] struct {
	front Queue[T]
	back  *Queue[[]T]
	len   int
	first [1]T // spares a queue of one value an allocation
}

// Reset empties the queue. It must be called before the first use.
func (q *Long[T]) Reset() {
	*q = Long[T]{}
	q.front.ring = q.first[:]
}

// Len returns the number of values.
func (q *Long[T]) Len() int { return q.len }

// Push appends v.
func (q *Long[T]) Push(v T) {
	q.len++
	if q.len == q.front.len+1 && q.len <= chunk {
		q.front.Push(v)
		return
	}
	if q.back == nil {
		q.back = new(Queue[[]T])
	}
	if q.back.len == 0 || len(*q.back.At(q.back.len - 1)) == chunk {
		q.back.Push(make([]T, 0, chunk))
	}
	last := q.back.At(q.back.len - 1)
	*last = append(*last, v)
}

// At is Queue.At.
func (q *Long[T]) At(i int) *T {
	for i >= q.front.len {
		for _, v := range q.back.Pop() {
			q.front.Push(v)
		}
	}
	return q.front.At(i)
}

// Pop is Queue.Pop.
func (q *Long[T]) Pop() T {
	q.At(0)
	q.len--
	if q.len == 0 {
		q.back = nil
	}
	return q.front.Pop()
}
