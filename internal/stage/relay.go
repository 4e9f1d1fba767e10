package stage

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// A Relay gives the items of a source on demand. It is a stage with no tasks, on
// a pool of its own, so a stop and a task's loan of its slot reach through it.
//
// iter.Pull would be cheaper, but it cannot time out, it hides the source from the
// stop, and it kills the process if the source yields with its OS thread locked.
type Relay[T any] struct {
	s *stage[T, T]
	// early is when an item came that nobody was waiting for. Guarded by the lock.
	early time.Time
}

// WithRelay calls use with a relay of src, and then ends src. use reports whether
// it read to the end. If that end was a stop, onStop gets the cause; if onStop is
// nil, the caller is unwound.
func WithRelay[T any, S Source[T]](src S, use func(*Relay[T]) bool, onStop func(T, error) bool) {
	by := sched.Identify()
	r := new(Relay[T])
	p := plan[T, T]{Form: Form{timing: relayed}, parent: context.Background(), plain: r.arrive}
	p.values, p.results = split[T](src)
	p.sourceWait = defaultSourceWait
	if d := driverOf(by); d != nil {
		p.sourceWait = d.patience
	}
	var handler fault.Handler
	if pool := by.Pool(); pool != nil {
		handler = pool.OnPanic()
	} else {
		var own atomic.Pointer[fault.PanicError]
		handler = func(p *fault.PanicError) {
			own.Store(p)
			fault.Log(p) // the stack is about to be lost
		}
		defer unwrapPanic(&own)
	}
	p.view = sched.New(1, []func(*sched.Config){func(c *sched.Config) { c.OnPanic = handler }})

	r.s = newStage(p)
	r.s.driver.by, r.s.reader.yieldResult = by, onStop
	r.s.loop(by, func() bool { return use(r) })
}

// unwrapPanic is deferred where no pool is involved. It raises the source's panic
// as a plain loop would have.
func unwrapPanic(own *atomic.Pointer[fault.PanicError]) {
	p := own.Load()
	if p == nil {
		return
	}
	switch r := recover(); {
	case r == nil:
	case r != p: //nolint:errorlint // identity is meant
		panic(r)
	case p.Value == fault.ErrGoexit: //nolint:errorlint // never wrapped
		runtime.Goexit()
	default:
		panic(p.Value)
	}
}

// Gather appends items to batch until it has size of them, maxWait has passed
// since the first (if it is above 0), or the source gives an error or ends. The
// source pulls no further meanwhile, though a pull that has begun goes on.
func (r *Relay[T]) Gather(batch []T, size int, maxWait time.Duration) (_ []T, more bool, err error) {
	s := r.s
	var deadline time.Time
	for len(batch) < size {
		c := s.reader.cursor
		if c == nil {
			if got, more := r.refill(size-len(batch), maxWait, &deadline); !got {
				return batch, more, nil
			}
			continue
		}
		s.reader.cursor = c.next
		v, err := c.takeResult()
		if err != nil {
			return batch, true, err
		}
		batch = append(batch, v)
	}
	return batch, true, nil
}

// refill asks for up to n items and waits for some. The first to come sets the
// deadline. It takes the lock.
func (r *Relay[T]) refill(n int, maxWait time.Duration, deadline *time.Time) (got, more bool) {
	s := r.s
	s.pool.Lock()
	defer s.pool.Unlock()
	for !s.collect() {
		switch {
		case s.quiet():
			return false, false
		case deadline.IsZero():
			s.demand(n)
			s.await()
		case time.Until(*deadline) > 0:
			s.demand(n)
			alarm := time.AfterFunc(time.Until(*deadline), s.reader.wait.Bell().Ring)
			s.await()
			alarm.Stop()
		default:
			s.demand(0)
			return false, true
		}
	}
	if maxWait > 0 && deadline.IsZero() {
		if r.early.IsZero() {
			r.early = time.Now()
		}
		*deadline, r.early = r.early.Add(maxWait), time.Time{}
	}
	return true, true
}

// arrive stands where a map has its task, but is called under the lock.
func (r *Relay[T]) arrive(v T) T {
	if r.s.pulled > r.s.seen {
		r.early = time.Now()
	}
	return v
}

// relay makes an item ready as it is pulled. After an error the source waits, in
// case the reader leaves.
func (s *stage[T, R]) relay(v T, err error) {
	c := s.newCell()
	if c.err = err; err == nil {
		c.out = s.plain(v)
	} else {
		s.demand(0)
	}
	s.ready.push(c)
	s.job.Notify()
}

// demand lets the source give n more items.
func (s *stage[T, R]) demand(n int) {
	s.seen = s.pulled + min(int64(n), 1<<62)
	s.reader.progress.Store(s.seen)
	s.startRelay()
	s.nudge()
}

// startRelay starts the driver at the first demand, or at a stop, which must reach
// a stage behind the source.
func (s *stage[T, R]) startRelay() {
	if !s.relaying {
		s.relaying = true
		go s.drive()
	}
}
