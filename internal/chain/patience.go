package chain

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/option"
)

const defaultSourceWait = 5 * time.Second

// A WaitLimit is how long to wait for a source that is stuck after a stop.
type WaitLimit struct {
	limit time.Duration // negative for ever
	given bool          // by the user, who then needs no warning
}

// WaitLimitOf returns the wait that the options set, or else that of the stage that reads.
func WaitLimitOf(o *option.Set, reader *Stop) WaitLimit {
	switch {
	case o.Has(option.WithSourceWait):
		return WaitLimit{o.SourceWait, true}
	case reader != nil && reader.patience != nil:
		return reader.patience.wait
	}
	return WaitLimit{limit: defaultSourceWait}
}

// Patience is the time that a source may spend in a user's code after its stop.
//
// Invariants:
//   - The timer runs exactly while the stop has fired, the source is in a user's code, and
//     nothing excuses it.
//   - The source sets inUser and then reads started, and the stop does the reverse, so one of
//     them sees the other and reviews the timer.
type Patience struct {
	wait   WaitLimit
	waiter Waiter

	inUser, started atomic.Bool

	mu      sync.Mutex
	cause   error
	excuses int
	spent   time.Duration
	since   time.Time
	timer   *time.Timer
	ranOut  bool
}

// A Waiter waits for a source, until it is told to give up.
type Waiter interface{ GiveUp() }

// Init prepares p.
func (p *Patience) Init(wait WaitLimit, waiter Waiter) { p.wait, p.waiter = wait, waiter }

// Enter says that the source is about to call a user's code.
func (s *Stop) Enter() { s.setInUser(true) }

// Leave says that the source is back in the library. A user's iterator that was refused
// does not enter again, so its clean-up is awaited without limit.
func (s *Stop) Leave() { s.setInUser(false) }

// EnterUnlessFired reports whether the source may go on, and if so is Enter.
func (s *Stop) EnterUnlessFired() bool {
	if s.Fired() {
		return false
	}
	s.Enter()
	return true
}

func (s *Stop) setInUser(in bool) (was bool) {
	if s == nil || s.patience == nil {
		return false
	}
	p := s.patience
	was = p.inUser.Swap(in)
	if p.started.Load() {
		p.review(0)
	}
	return was
}

// Excuse adds (1) or removes (-1) a reason why the source is not stuck.
func (s *Stop) Excuse(change int) {
	for s != nil && s.patience == nil {
		s = s.around
	}
	if s != nil {
		s.patience.review(change)
	}
}

func (p *Patience) start(cause error) {
	if p.wait.limit >= 0 {
		p.cause = cause
		p.started.Store(true)
		p.review(0)
	}
}

func (p *Patience) review(excuses int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.excuses += excuses
	switch runs := p.started.Load() && p.inUser.Load() && p.excuses == 0 && !p.ranOut; {
	case runs && p.timer == nil:
		p.since, p.timer = time.Now(), time.AfterFunc(p.wait.limit-p.spent, p.expire)
	case !runs && p.timer != nil:
		p.timer.Stop()
		p.spent, p.timer = p.spent+time.Since(p.since), nil
	}
}

func (p *Patience) expire() {
	p.mu.Lock()
	due := p.timer != nil && !p.ranOut && p.spent+time.Since(p.since) >= p.wait.limit
	p.ranOut = p.ranOut || due
	p.mu.Unlock()
	if !due {
		return
	}
	if !p.wait.given {
		slog.Warn("claypoole: a source is still blocked after its loop was stopped, and is left behind; "+
			"iter.Generate gives a source a context that ends with the loop", "cause", p.cause, "waited", p.wait.limit)
	}
	p.waiter.GiveUp()
}
