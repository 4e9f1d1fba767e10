package stage

import (
	"runtime"
	"time"

	"github.com/claypoole/claypoole/internal/clock"
	"github.com/claypoole/claypoole/internal/headroom"
	"github.com/claypoole/claypoole/internal/jitter"
)

const (
	tinyTask   = 300 * time.Nanosecond * jitter.Slowdown // less than it costs to share the work between cores
	tinyBuffer = 2 * time.Microsecond                    // the same for a whole buffer of tasks, if that is small
	smallTask  = 5 * time.Microsecond * jitter.Slowdown  // too short to have blocked, so few more workers than cores are enough
	briefTask  = 50 * time.Microsecond                   // above this, yields would keep Go from polling the network
	overhead   = time.Microsecond * jitter.Slowdown      // for each item, while they flow
	fastRead   = 4 * time.Microsecond * jitter.Slowdown  // for each result, while hand-offs to the reader matter
	tick       = 200 * time.Microsecond
	maxDoubt   = 64
)

// pace fits the hand-offs between goroutines to the size of the tasks. It changes how soon
// things happen and how far the driver reads ahead, and never a result.
//
// While tasks are tiny, one worker and the driver take turns. While they are small, the crew is a
// worker for each core and one that keeps a core busy when another has met the lock, or the whole
// pool if that is less. No more are asked for, so a timer looks at the flow once a tick, and ends
// that if a task has turned out to be slow. The same timer widens the backlog of a reader that
// keeps up. It runs only while items flow fast, and never on a fake clock.
type pace struct {
	tiny, brief      bool
	ticking, stopped bool  // the timer
	crowded          bool  // since the last tick, a sprint has ended for lack of a slot
	crew             int   // if above 0, this many workers are enough
	earned           int64 // backlog beyond the buffer's size

	sampled     time.Duration // the time of a recent task
	doubt, wait int32         // ticks to let pass before tasks count as tiny again

	cores              int
	timer              *time.Timer
	at                 time.Duration
	finished, progress int64
}

// epoch makes a reading of the monotonic clock alone, which costs half of time.Now.
var epoch = time.Now()

func (s *stage[T, R]) now() time.Duration {
	if s.gauges != nil {
		return s.gauges.watch.Now()
	}
	return time.Since(epoch)
}

func isSample(index int64) bool { return index%64 == 15 }

func isSprintSample(index int64) bool { return place(index) == 15 }

// isStaffed reports whether a new item needs no request for a slot: a worker is on its way, or
// there are enough.
func (s *stage[T, R]) isStaffed() bool {
	if s.sprint != nil {
		return s.asking || s.serving >= s.sprint.crew
	}
	return s.asking || s.pace.crew > 0 && s.serving >= s.pace.crew
}

// lowWater returns how few items must be waiting before the driver is woken.
func (p *pace) lowWater(buffer int64) int {
	if p.tiny {
		return 0
	}
	return int(min((buffer-1)/4, 1<<30))
}

// sampled takes note of the time of a task.
func (s *stage[T, R]) sampled(took time.Duration) {
	if took == 0 || s.Pool.Serial() { // no time at all means a coarse or fake clock
		return
	}
	p := &s.pace
	if p.sampled = took; p.cores == 0 {
		p.cores = runtime.GOMAXPROCS(0)
	}
	// A longer task may have blocked, but a crew that fills the pool leaves out no worker.
	fitsCrew := took < smallTask || took < briefTask && s.Pool.Size() <= p.cores
	if fitsCrew {
		s.keepPace()
	}
	tiny := took < max(tinyTask, tinyBuffer/time.Duration(s.buffer+1))
	switch {
	case !p.ticking || p.wait > 0 || !fitsCrew:
		p.crew = 0
	case tiny:
		p.crew = 1
	default:
		p.crew = min(p.cores+1, s.Pool.Size())
	}
	p.tiny = p.crew > 0 && tiny
	p.brief = !p.tiny && took < briefTask && !p.stopped
}

// keepPace starts the timer.
func (s *stage[T, R]) keepPace() {
	p := &s.pace
	if p.ticking || p.stopped || s.lazy && p.sampled >= smallTask {
		return
	}
	if p.timer != nil {
		p.timer.Reset(tick)
	} else if p.stopped = clock.Fake(); p.stopped {
		return
	} else {
		p.timer = time.AfterFunc(tick, s.tick)
	}
	p.ticking = true
	s.flowSinceTick()
}

func (s *stage[T, R]) flowSinceTick() (elapsed time.Duration, finished, delivered int64) {
	p, before := &s.pace, s.pace
	p.at, p.finished, p.progress = s.now(), s.pulled-s.unfinished, s.progress.Load()
	return p.at - before.at, p.finished - before.finished, p.progress - before.progress
}

func (s *stage[T, R]) tick() {
	s.lockAndBook()
	defer s.unlock()
	p := &s.pace
	elapsed, finished, delivered := s.flowSinceTick()
	expected := p.sampled
	if p.crew == 0 {
		expected = min(expected, smallTask)
	}
	flowing := elapsed < time.Duration(finished)*(expected+overhead)
	switch {
	case !flowing && p.crew > 0:
		p.tiny, p.crew = false, 0
		// Otherwise its source or its reader is slow. To doubt then would let the stages of a chain keep each other slow.
		if s.unfinished > 0 {
			p.doubt = min(2*p.doubt+1, maxDoubt)
			p.wait = p.doubt
		}
	case p.wait > 0: // flowing or not, since a crowd of workers may be what slows it
		p.wait--
	case flowing && p.doubt > 0:
		p.doubt--
	}
	p.crowded = false
	if elapsed < time.Duration(delivered)*fastRead {
		p.earned = min(p.earned+delivered/16, headroom.Most(s.buffer)-s.buffer-maxBatch)
	} else {
		p.earned = 0
	}
	p.ticking = (flowing || p.earned > 0) && !p.stopped
	if p.ticking {
		p.timer.Reset(tick)
	}
}

func (p *pace) stop() {
	p.stopped = true
	if p.timer != nil {
		p.timer.Stop()
	}
}
