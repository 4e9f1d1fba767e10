package stage

import (
	"time"

	"github.com/claypoole/claypoole/internal/headroom"
)

// weighEvery spaces the looks for huge results, of which no more than twice the buffer can gather in between.
// A pile can grow far in that time, so its looks go by count.
const weighEvery = time.Millisecond

// A weight is what the driver has learnt of the size of its items. It bounds the pile behind a
// slow item or a key, and takes the default backlog away from results that are huge.
type weight struct {
	memory   *headroom.Gauge // made for the first look
	nextLook time.Duration   // for huge results
	shed     int64           // of the default backlog
	cleared  int64           // items before this one may pile up without a look
	fit      int64           // if above 0, no more than this many may pile up
}

// memoryHoldup is holdup for an item that would add to a pile.
func (s *stage[T, R]) memoryHoldup(piled int64, why hold) hold {
	switch {
	case s.pulled < s.cleared:
		return free
	case s.fit > 0 && piled >= s.fit:
		return why
	}
	return unsure
}

// isWeighingDue reports whether the driver must look at the memory before it pulls again. It takes a
// baseline as it first fills the buffer, since those results may be all that fit. Short tasks need no other look.
func (s *stage[T, R]) isWeighingDue() bool {
	switch {
	case s.lazy || s.Form == Effects:
		return false
	case s.memory == nil:
		return s.pulled >= min(s.buffer, 1024)
	}
	return s.pulled >= s.buffer && s.pace.crew == 0 && s.now() >= s.nextLook
}

// weighResults releases the lock meanwhile.
func (s *stage[T, R]) weighResults() {
	size, _ := s.weigh()
	s.shed = s.buffer - headroom.Least(s.buffer, size)
	s.nextLook = s.now() + weighEvery
}

// weighPile finds whether one more item may pile up. It releases the lock meanwhile.
func (s *stage[T, R]) weighPile() {
	size, piled := s.weigh()
	if fit := headroom.Fit(size); piled < fit {
		s.cleared = s.pulled + max(1, s.buffer/4)
	} else {
		s.fit = max(1, fit)
	}
}

// weigh returns a bound on the size of an item, and how many have piled up. It releases the
// lock meanwhile.
func (s *stage[T, R]) weigh() (size, piled int64) {
	pulled, piled, held := s.pulled, s.parked, s.parked
	if s.isRead && s.Form != Effects {
		piled = pulled - s.progress.Load()
		held += piled - s.unfinished
	}
	if s.memory == nil {
		s.memory = new(headroom.Gauge)
	}
	memory, made := s.memory, pulled-s.unfinished+s.parked
	s.unlock()
	defer s.lockAndBook()
	return memory.Size(made, held), piled
}
