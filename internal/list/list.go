// Package list is a doubly linked list whose links live inside its elements, so
// that joining and leaving allocate nothing.
package list

// A Link ties the value that holds it into at most one List.
type Link[T any] struct {
	prev, next *Link[T] // the front's prev is the back
	value      *T       // nil unless in a list
}

// Listed reports whether l is in a list.
func (l *Link[T]) Listed() bool { return l.value != nil }

// Next returns the value after l, or nil.
func (l *Link[T]) Next() *T { return l.next.get() }

func (l *Link[T]) get() *T {
	if l == nil {
		return nil
	}
	return l.value
}

// A List is empty at its zero value.
type List[T any] struct{ front *Link[T] }

// Empty reports whether the list has no value.
func (s *List[T]) Empty() bool { return s.front == nil }

// Front returns the first value, or nil.
func (s *List[T]) Front() *T { return s.front.get() }

// Back returns the last value, or nil.
func (s *List[T]) Back() *T {
	if s.front == nil {
		return nil
	}
	return s.front.prev.value
}

// Push appends v, which holds l.
func (s *List[T]) Push(l *Link[T], v *T) {
	l.value = v
	if s.front == nil {
		s.front = l
	} else {
		l.prev = s.front.prev
		l.prev.next = l
	}
	s.front.prev = l
}

// PushFront puts v, which holds l, before all others.
func (s *List[T]) PushFront(l *Link[T], v *T) {
	l.value, l.next, l.prev = v, s.front, l
	if s.front != nil {
		l.prev, s.front.prev = s.front.prev, l
	}
	s.front = l
}

// Remove takes l out of s. It does nothing if l is in no list.
func (s *List[T]) Remove(l *Link[T]) {
	if l.value == nil {
		return
	}
	if l == s.front {
		s.front = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next != nil {
		l.next.prev = l.prev
	} else if s.front != nil {
		s.front.prev = l.prev
	}
	*l = Link[T]{}
}

// Pop removes and returns the first value, or returns nil.
func (s *List[T]) Pop() *T {
	v := s.Front()
	if v != nil {
		s.Remove(s.front)
	}
	return v
}

// Values returns a copy of the list, which stays valid as the list changes.
func (s *List[T]) Values() []*T {
	var values []*T
	for l := s.front; l != nil; l = l.next {
		values = append(values, l.value)
	}
	return values
}
