package fifo

const chunk = 256

// A Long is a queue that mostly holds one value, but may grow to millions. Its later values
// wait in chunks, so growing never copies them. It is empty at its zero value.
type Long[T any] struct {
	len  int
	only T // until there have been two
	many *chunked[T]
}

type chunked[T any] struct {
	front Queue[T]
	back  Queue[[]T]
}

// Len returns the number of values.
func (q *Long[T]) Len() int { return q.len }

// Push appends v.
func (q *Long[T]) Push(v T) {
	q.len++
	if q.many == nil {
		if q.len == 1 {
			q.only = v
			return
		}
		q.many = new(chunked[T])
		q.many.push(q.takeOnly())
	}
	q.many.push(v)
}

func (q *Long[T]) takeOnly() (v T) {
	v, q.only = q.only, v
	return v
}

func (c *chunked[T]) push(v T) {
	if c.back.len == 0 && c.front.len < chunk {
		c.front.Push(v)
		return
	}
	if c.back.len == 0 || len(*c.back.At(c.back.len - 1)) == chunk {
		c.back.Push(make([]T, 0, chunk))
	}
	last := c.back.At(c.back.len - 1)
	*last = append(*last, v)
}

// At returns the value that has i values before it. The pointer is valid until the queue
// is next used.
func (q *Long[T]) At(i int) *T {
	c := q.many
	if c == nil {
		return &q.only
	}
	for i >= c.front.len {
		for _, v := range c.back.Pop() {
			c.front.Push(v)
		}
		if c.back.len == 0 {
			c.back = Queue[[]T]{}
		}
	}
	return c.front.At(i)
}

// Pop removes and returns the first value. There must be one.
func (q *Long[T]) Pop() T {
	q.len--
	if q.many == nil {
		return q.takeOnly()
	}
	q.At(0)
	return q.many.front.Pop()
}
