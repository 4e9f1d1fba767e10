package sched

import "slices"

// A bell wakes the one goroutine that sleeps on it, now or when it next does. It
// serves those who wait for more than one thing; ringing it needs no lock.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// bells are those that wait for one kind of event. Each is rung once, and dropped.
type bells []bell

func (s *bells) add(b bell) {
	if !slices.Contains(*s, b) {
		*s = append(*s, b)
	}
}

func (s *bells) ring() {
	for _, b := range *s {
		b.ring()
	}
	clear(*s)
	*s = (*s)[:0]
}
