package sched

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
type bells map[bell]struct{}

func (s *bells) add(b bell) {
	if *s == nil {
		*s = bells{}
	}
	(*s)[b] = struct{}{}
}

func (s *bells) ring() {
	if len(*s) == 0 {
		return
	}
	for b := range *s {
		b.ring()
	}
	if len(*s) > 8 {
		*s = nil // a map keeps its size
	}
	clear(*s)
}
