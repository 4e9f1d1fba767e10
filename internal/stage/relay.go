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
	s *typed[T, T]
}

// WithRelay calls use with a relay of src, and then ends src. use reports whether
// it read to the end. If that end was a stop, onStop gets the cause; if onStop is
// nil, the caller is unwound.
func WithRelay[T any, S Source[T]](src S, use func(*Relay[T]) bool, onStop func(cause error)) {
	by := sched.Identify()
	p := newPlan[T, T](context.Background(), Form{timing: relayed}, nil)
	p.bufferOption = 0
	p.values, p.results = split[T](src)
	if d := driverOf(by); d != nil {
		p.sourceWait = d.stage.sourceWait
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

	s := newTyped(&p)
	s.relayed = &relayState{by: by}
	var report func(failure)
	if onStop != nil {
		report = func(f failure) { onStop(f.err) }
	}
	s.loop(by, report, func() bool { return use(&Relay[T]{s}) })
}

// relayState is guarded by the relay's lock.
type relayState struct {
	by    sched.Caller
	early time.Time // when an item came that nobody was waiting for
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
	case r != p:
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
			if got, more := s.fetch(size-len(batch), maxWait, &deadline); !got {
				return batch, more, nil
			}
			continue
		}
		s.reader.cursor = c.next
		if err := take(&c.err); err != nil {
			return batch, true, err
		}
		batch = append(batch, take(&s.item(c).in))
	}
	return batch, true, nil
}

// fetch asks for up to n items and waits for some. The first to come sets the
// deadline. It takes the lock.
func (s *stage) fetch(n int, maxWait time.Duration, deadline *time.Time) (got, more bool) {
	r := s.relayed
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
			alarm := time.AfterFunc(time.Until(*deadline), func() {
				s.pool.Lock()
				defer s.pool.Unlock()
				s.job.Notify()
			})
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

// relay makes an item ready as it is pulled. After an error the source waits, in
// case the reader leaves.
func (s *stage) relay(c *cell, err error) {
	s.accept(c)
	s.driver.cell = s.newCell()
	if s.pulled > s.seen && err == nil {
		s.relayed.early = time.Now()
	}
	if c.err = err; err != nil {
		s.demand(0)
	}
	s.ready.push(c)
	s.job.Notify()
}

// demand lets the source give n more items.
func (s *stage) demand(n int) {
	s.seen = s.pulled + min(int64(n), 1<<62)
	s.reader.progress.Store(s.seen)
	s.startRelay()
	s.nudge()
}

// startRelay starts the driver at the first demand, or at a stop, which must reach
// a stage behind the source.
func (s *stage) startRelay() {
	if !s.driver.started {
		s.enlistDriver(s.relayed.by)
		go s.driver.agent.Run()
	}
}
