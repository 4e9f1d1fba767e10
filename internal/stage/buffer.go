package stage

import (
	"github.com/claypoole/claypoole/internal/headroom"
	"github.com/claypoole/claypoole/internal/jitter"
)

// A window holds what bounds the driver's read-ahead.
//
// The default backlog starts at the buffer's size. It grows by what a fast reader has earned
// (pace.go), and for as long as the reader has nothing to read and the items are small. It
// shrinks if they are huge (weight.go).
type window struct {
	buffer    int64
	isRead    bool // it has been announced, or has a reader
	hasReader bool
	seen      int64 // the reader's progress, when it was last needed
	weight
}

// A hold is why the driver may not pull.
type hold uint8

const (
	free     hold = iota
	unsure        // it may, if the items are small
	byBuffer      // until a task finishes or parks
	byParked      // until a parked item goes on
	byReader      // until the reader makes progress
)

func (s *stage[T, R]) bufferSize() int64 {
	switch {
	case s.givenBuffer != byDefault:
		return s.givenBuffer
	case s.lazy:
		return headroom.Buffer(s.Pool.Size(), 1)
	case s.priority != nil:
		return max(200, headroom.Buffer(s.Pool.Size(), 2))
	}
	return headroom.Buffer(s.Pool.Size(), 2)
}

// Resized implements slots.StreamWork.
func (s *stage[T, R]) Resized() {
	s.lock()
	defer s.unlock()
	s.buffer, s.pace.earned, s.shed = s.bufferSize(), 0, 0
	s.pace.tiny, s.pace.crew = false, 0 // until the next sample
}

// ahead reports whether at least n pulled items are undelivered.
func (s *stage[T, R]) ahead(n int64) bool {
	if s.pulled-s.seen < n {
		return false
	}
	s.seen = s.progress.Load()
	return s.pulled-s.seen >= n
}

// holdup returns why the driver may not go on.
func (s *stage[T, R]) holdup() hold {
	switch {
	case s.cutoff != noCutoff:
		return free // to refuse the source
	case s.budget != nil && s.budget.outside:
		return holdIf(!s.budget.fits(s.budget.wanted), byReader)
	case s.unfinishedOnTrack() >= trackPlaces:
		return byBuffer
	case s.lazy:
		return holdIf(s.ahead(s.buffer+1), byReader)
	case s.unfinished-s.parked >= s.buffer:
		return byBuffer
	case s.givenBacklog == byDefault:
		return s.defaultHoldup()
	case s.parked >= max(1, s.givenBacklog):
		return byParked
	}
	return holdIf(s.Form != Effects && s.ahead(s.buffer+s.givenBacklog), byReader)
}

// backlog returns the backlog that holds whatever the reader is doing.
func (s *stage[T, R]) backlog() int64 {
	if s.givenBacklog != byDefault {
		return s.givenBacklog
	}
	return s.buffer - s.shed + s.pace.earned
}

// roomByReader returns a number of pulls for which the reader is sure not to hold the driver up.
func (s *stage[T, R]) roomByReader() int64 {
	undelivered := s.pulled - s.progress.Load()
	switch {
	case s.lazy:
		return s.buffer + 1 - undelivered
	case s.Form == Effects || !s.isRead && s.givenBacklog == byDefault:
		return trackSize
	}
	return s.buffer + s.backlog() - undelivered
}

func holdIf(held bool, why hold) hold {
	if held {
		return why
	}
	return free
}

func (s *stage[T, R]) defaultHoldup() hold {
	most := headroom.Most(s.buffer)
	switch {
	case s.parked >= most:
		return byParked
	case !s.isRead || s.Form == Effects:
		if s.parked < s.buffer {
			return free
		}
		return s.memoryHoldup(s.parked, byParked)
	case !s.ahead(s.buffer + s.backlog()):
		return free
	case !s.readerKeepsUp() || s.ahead(s.buffer+most):
		return byReader
	}
	return s.memoryHoldup(s.pulled-s.seen, byReader)
}

// readerKeepsUp reports whether the reader waits for a result, or is quick and waits for a core.
func (s *stage[T, R]) readerKeepsUp() bool {
	return s.awaits == aResult && !s.hasResult() || s.readerAway && s.reader.quick
}

// driverMayGo is asked while the driver is asleep. It keeps starved up to date.
func (s *stage[T, R]) driverMayGo() bool {
	if !s.lazy && s.priority == nil && s.cutoff == noCutoff && s.startable() > s.lowWater() {
		return false // free places gather, so that one wake-up brings many items
	}
	h := s.holdup()
	if h == byReader && !s.pace.tiny && !s.starved.Load() { // otherwise the end of its batch, or a tick, is soon enough
		s.starved.Store(true)
		jitter.Step()
		h = s.holdup()
	}
	if h <= unsure && s.starved.Load() {
		s.starved.Store(false)
	}
	return h <= unsure
}

// lowWater returns how few items must be waiting before the driver is woken.
func (s *stage[T, R]) lowWater() int {
	if s.wantsSprint() {
		return 0
	}
	return s.pace.lowWater(s.buffer)
}

// findRoom reports whether the driver may pull. It may release the lock meanwhile.
func (s *stage[T, R]) findRoom() bool {
	if s.isWeighingDue() {
		s.weighResults()
	}
	for {
		switch s.holdup() {
		case free:
			s.fit = 0
			return true
		case unsure:
			s.weighPile()
		case byReader:
			s.keepPace()
			return false
		default:
			return false
		}
	}
}
