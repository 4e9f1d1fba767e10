package sched

import (
	"context"
	"fmt"

	"github.com/claypoole/claypoole/internal/fault"
)

// life is how far a pool has come in stopping.
//
// Invariants:
//   - A pool is stopped if it, or a pool above it, has stopping set. An idle
//     subpool cannot be reached from above, so it looks up.
//   - cause is set once nothing more can be accepted: on an abort, or when a
//     stopping pool has no work left.
//   - The pool's own context is watched only while the pool has work, and polled
//     before anything is accepted or started.
type life struct {
	stopping bool
	cause    error
	done     chan struct{} // made by the first Stop
	drained  bool          // done is closed
	drain    *Job          // never open; it stands for all the work, to a wait in StopAndWait
	unwatch  func() bool
	ctx      *poolContext // made by the first call of Context
}

func (p *Pool) idle() bool { return p.jobs.Front() == nil && p.busy.Front() == nil }

// awaken is called before p gains a job or a busy subpool.
func (p *Pool) awaken() {
	if !p.idle() {
		return
	}
	if ctx := p.config.Context; ctx != nil {
		p.unwatch = context.AfterFunc(ctx, func() {
			p.Lock()
			defer p.Unlock()
			p.Poll()
		})
	}
	if p.parent != nil {
		p.parent.awaken()
		p.parent.busy.Push(&p.busyLink, p)
	}
}

// retire is called after p has lost a job or a busy subpool.
func (p *Pool) retire() {
	if !p.idle() {
		return
	}
	if p.unwatch != nil {
		p.unwatch()
		p.unwatch = nil
	}
	p.finishStop()
	if p.parent != nil {
		p.parent.busy.Remove(&p.busyLink)
		p.parent.retire()
	}
}

// finishStop completes a stop if no work is left.
func (p *Pool) finishStop() {
	if !p.stopping || !p.idle() {
		return
	}
	p.end(fault.ErrPoolStopped)
	if p.done != nil && !p.drained {
		p.drained = true
		close(p.done)
		if p.drain != nil {
			p.drain.Notify()
		}
	}
}

// end refuses all work from now on, and cancels the pool's context.
func (p *Pool) end(cause error) {
	if p.cause == nil {
		p.stopping, p.cause = true, cause
		p.ctx.end(cause)
	}
}

func (p *Pool) stopped() bool {
	for p != nil && !p.stopping {
		p = p.parent
	}
	return p != nil
}

// Poll aborts p if its context, or that of a pool above it, has ended.
func (p *Pool) Poll() {
	if p.mortal {
		p.poll()
	}
}

func (p *Pool) poll() {
	for ; p != nil; p = p.parent {
		if ctx := p.config.Context; ctx != nil && p.cause == nil && ctx.Err() != nil {
			p.abort(abortedBy(ctx))
		}
	}
}

func abortedBy(ctx context.Context) error {
	return fmt.Errorf("%w: %w", fault.ErrPoolStopped, context.Cause(ctx))
}

func (p *Pool) abort(cause error) {
	p.end(cause)
	p.wakeSubmitters()
	for _, sub := range p.busy.Values() {
		sub.abort(cause)
	}
	for _, j := range p.jobs.Values() {
		j.work.Abort(cause)
	}
}

// Stopped reports whether the pool refuses new work. It takes the lock.
func (p *Pool) Stopped() bool {
	p.Lock()
	defer p.Unlock()
	p.Poll()
	return p.stopped()
}

// Stop refuses new work, and returns a channel that closes when the accepted
// work is done. It takes the lock.
func (p *Pool) Stop() <-chan struct{} {
	p.Lock()
	defer p.Unlock()
	p.Poll()
	if p.done == nil {
		p.stopping, p.done = true, make(chan struct{})
		p.wakeSubmitters()
		p.finishStop()
	}
	return p.done
}

// StopAndWait is Stop, and a wait to which a task can lend its slot. It takes the lock.
func (p *Pool) StopAndWait() {
	if Identify().Within(p) {
		fault.Misuse("StopAndWait was called from a task, source or hook of its own pool, and would never return; use Stop")
	}
	p.Stop()
	p.Lock()
	if p.drain == nil {
		p.drain = &Job{pool: p}
	}
	drain := p.drain
	p.Unlock()
	drain.WaitUntil(func() bool { return p.drained })
}

// Shutdown is Stop and a wait, cut short by an abort if ctx ends. It takes the lock.
func (p *Pool) Shutdown(ctx context.Context) error {
	select {
	case <-p.Stop():
	case <-ctx.Done():
	}
	p.Lock()
	defer p.Unlock()
	if p.drained {
		return nil
	}
	p.abort(abortedBy(ctx))
	return ctx.Err()
}
