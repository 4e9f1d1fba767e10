package stage

import (
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/sched"
)

const (
	unlimited = sched.Unlimited

	wideBuffer = 200 // for a pool without a size, or items to be ranked
	minBacklog = 256 // enough for long-tailed task times; 64 is not
)

// limits and flow are the buffer: they decide whether the driver may pull.
//
//	unfinished        < places   eager and side-effect stages
//	pulled - progress < window   eager and lazy stages
//
// The reader moves progress without the lock. So that a driver cannot sleep
// through that, it sets starved and then reads progress again, while the reader
// writes progress and then reads starved: one of them sees the other's write.
type limits struct {
	places, window int64
	low            int // the driver is left asleep while more tasks than this wait
	keep           int // the longest batch whose cells are worth reusing
	starved        atomic.Bool
}

type flow struct {
	pulled, unfinished int64
	seen               int64 // a past value of progress
}

// Resized implements sched.Stream. It works out the limits.
func (s *stage) Resized() {
	size, backlog := s.bufferSize(), s.backlog
	usual := max(minBacklog, times(8, size))
	if backlog == unset {
		backlog = unlimited
		if s.reading {
			backlog = usual
		}
	}
	s.keep = plus(size, usual)
	switch s.timing {
	case eager:
		s.places, s.window, s.low = limit(size), limit(plus(size, backlog)), (size-1)/4
	case effects:
		s.places, s.window, s.low = limit(size), limit(unlimited), (size-1)/4
	case lazy, relayed:
		s.places, s.window, s.low = limit(unlimited), limit(size), unlimited
	}
	s.nudge()
}

func (s *stage) bufferSize() int {
	size := s.pool.Size()
	switch {
	case s.bufferOption != unset:
		return s.bufferOption
	case size == unlimited:
		return wideBuffer
	case s.timing == lazy:
		return size
	case s.ranked:
		return max(wideBuffer, times(2, size))
	}
	return times(2, size)
}

// plus and times saturate at unlimited.
func plus(a, b int) int { return a + min(b, unlimited-a) }

func times(k, n int) int {
	if n > unlimited/k {
		return unlimited
	}
	return k * n
}

// limit keeps unlimited out of reach where int has 32 bits.
func limit(n int) int64 {
	if n == unlimited {
		return 1<<63 - 1
	}
	return int64(n)
}

// hasRoom reports whether the driver may pull.
func (s *stage) hasRoom() bool {
	return s.unfinished < s.places && (s.pulled-s.seen < s.window || s.readerMoved())
}

func (s *stage) readerMoved() bool {
	if s.seen = s.reader.progress.Load(); s.pulled-s.seen >= s.window && !s.starved.Load() {
		s.starved.Store(true)
		s.seen = s.reader.progress.Load()
	}
	return s.pulled-s.seen < s.window
}

// nudge wakes the driver if it has room and the workers are about to run out.
// Waking it for every free place would cost a hand-off for every item. A worker that
// runs solo lets them run out altogether, as it and the driver take turns.
func (s *stage) nudge() {
	if s.job.Waiting() <= s.low && s.driver.asleep {
		s.wakeIfRoom()
	}
}

func (s *stage) wakeIfRoom() {
	if (s.job.Waiting() == 0 || s.timing == lazy || s.pool.Team()) && s.hasRoom() {
		s.driver.wake()
	}
}

// feedStarved is called by a reader that has moved and seen starved. It takes the lock.
func (s *stage) feedStarved() {
	s.pool.Lock()
	defer s.pool.Unlock()
	s.starved.Store(false)
	s.nudge()
}
