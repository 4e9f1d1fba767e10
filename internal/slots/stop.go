package slots

import (
	"context"
	"fmt"
	"sync"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/mark"
	"github.com/claypoole/claypoole/internal/taskctx"
	"github.com/claypoole/claypoole/internal/wake"
)

// life is how far a pool has come in stopping. It is running, then stopping, and then
// ended: by an abort, or when a stopping pool has no work left.
//
// Invariants:
//   - A pool is stopped if it, or a pool above it, is stopping. An idle subpool cannot be
//     reached from above, so it looks up.
//   - The pool's own context is watched only while the pool has work, and is polled before
//     anything is accepted or started.
type life struct {
	scope  taskctx.Scope // of the pool's own context
	mortal *Pool         // the nearest that has one: this pool, or one above it
	watch  *taskctx.Watch

	stopping bool
	cause    error         // set once the pool has ended
	drain    *Job          // has no work of its own, and is open from the first Stop until all work is done
	stopDone chan struct{} // closed after that

	ctxOnce sync.Once
	ctx     *taskctx.Context
}

func (p *Pool) isIdle() bool { return p.tasks.Empty() && p.streams.Empty() && p.busy.Empty() }

// awaken is called before p gains a job or a busy subpool.
func (p *Pool) awaken() {
	if !p.isIdle() {
		return
	}
	if p.scope.CanEnd() {
		p.watch = p.scope.Watch(p.poll)
		p.later(p.watch.Start)
	}
	if p.parent != nil {
		p.parent.awaken()
		p.parent.busy.Push(&p.busyLink, p)
	}
}

// retire is called after p has lost a job or a busy subpool.
func (p *Pool) retire() {
	if !p.isIdle() {
		return
	}
	if p.watch != nil {
		p.later(p.watch.Stop)
		p.watch = nil
	}
	p.finishStop()
	if p.parent != nil {
		p.parent.busy.Remove(&p.busyLink)
		p.parent.retire()
	}
}

// eachBusy calls f with p, and with each pool below it that has work.
func (p *Pool) eachBusy(f func(*Pool)) {
	subpools := p.busy.Values()
	f(p)
	for _, sub := range subpools {
		sub.eachBusy(f)
	}
}

func (p *Pool) openJobs() (jobs []*Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.eachBusy(func(q *Pool) { jobs = append(append(jobs, q.tasks.Values()...), q.streams.Values()...) })
	return jobs
}

func (p *Pool) stopped() bool {
	for p != nil && !p.stopping {
		p = p.parent
	}
	return p != nil
}

// refusal returns an error if a stop bars the agent by from starting work on p. Accepted
// work may start more, since it may be unable to finish otherwise.
func (p *Pool) refusal(by *Agent) error {
	for ; p != nil; p = p.parent {
		if p.cause != nil {
			return p.cause
		}
		if p.stopping && !by.worksNear(p) {
			return fault.ErrPoolStopped
		}
	}
	return nil
}

// Stopped reports whether the pool refuses new work.
func (p *Pool) Stopped() bool {
	p.poll()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped()
}

// Stop refuses new work, and returns a channel that is closed when the accepted work is done.
func (p *Pool) Stop() <-chan struct{} {
	p.poll()
	p.mu.Lock()
	defer p.unlock()
	if p.drain == nil {
		p.stopping, p.stopDone = true, make(chan struct{})
		p.drain = &Job{pool: p, scope: new(taskctx.Scope)}
		p.drain.isOpen = true
		p.eachBusy(func(q *Pool) {
			q.refuseBlocked(fault.ErrPoolStopped)
			q.relist() // it is no longer paused
		})
		p.finishStop()
	}
	return p.stopDone
}

func (p *Pool) finishStop() {
	if !p.stopping || !p.isIdle() {
		return
	}
	p.end(fault.ErrPoolStopped)
	if p.drain != nil && p.drain.isOpen {
		p.drain.isOpen = false
		p.drain.releaseWaiters()
		p.later(func() { close(p.stopDone) })
	}
}

func (p *Pool) end(cause error) {
	if p.cause != nil {
		return
	}
	p.stopping, p.cause = true, cause
	if ctx := p.ctx; ctx != nil {
		p.later(func() { ctx.Cancel(cause) })
	}
}

// StopAndWait is Stop, and a wait to which a task can lend its slot.
func (p *Pool) StopAndWait() {
	w := joiner{drains: true}
	w.identify(mark.Current())
	if w.agent.worksIn(p) {
		fault.Misuse("StopAndWait was called from a task, source or hook of its own pool, and would never return; use Stop")
	}
	done := p.Stop()
	p.mu.Lock()
	w.job = p.drain
	w.begin()
	w.untilClosed()
	<-done
}

// Shutdown is Stop and a wait, cut short by an abort if ctx ends.
func (p *Pool) Shutdown(ctx context.Context) error {
	done := p.Stop()
	if by := Identify(); by != nil && !by.worksIn(p) && ctx.Err() == nil && !wake.Received(done) {
		w := &Wait{untilClosed: p.drain, drains: true}
		w.Begin(by, p.drain, nil)
		defer w.End()
		w.Arm()
		w.Lend()
		defer func() { w.Resume(ctx.Err() != nil, ctx) }()
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	cause, err := abortError(context.Cause(ctx)), ctx.Err()
	p.mu.Lock()
	defer p.unlock()
	if !p.drain.isOpen {
		return nil
	}
	p.abort(cause)
	return err
}

func abortError(cause error) error { return fmt.Errorf("%w: %w", fault.ErrPoolStopped, cause) }

// expired returns the highest pool, of p and those above it, whose context has ended.
func (p *Pool) expired() (highest *Pool) {
	for p != nil && p.mortal != nil {
		p = p.mortal
		if p.scope.Ended() {
			highest = p
		}
		p = p.parent
	}
	return highest
}

// poll aborts p if its context, or that of a pool above it, has ended.
func (p *Pool) poll() {
	if p = p.expired(); p == nil {
		return
	}
	cause := abortError(p.scope.Cause())
	p.mu.Lock()
	defer p.unlock()
	if p.cause == nil {
		p.abort(cause)
	}
}

func (p *Pool) abort(cause error) {
	p.eachBusy(func(q *Pool) { q.end(cause) })
	p.eachBusy(func(q *Pool) {
		q.refuseBlocked(cause)
		for _, j := range append(q.tasks.Values(), q.streams.Values()...) {
			j.cancel(cause)
		}
	})
}

// Context returns a context that ends when the pool is aborted or has finished stopping.
func (p *Pool) Context() context.Context { return p.context() }

func (p *Pool) context() *taskctx.Context {
	p.poll()
	p.ctxOnce.Do(func() {
		ctx := p.newContext()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ctx = ctx
	})
	p.mu.Lock()
	ctx, cause := p.ctx, p.cause
	for q := p.parent; q != nil && cause == nil; q = q.parent {
		cause = q.cause // ctx follows that one's, but may not have been told yet
	}
	p.mu.Unlock()
	if cause != nil {
		ctx.Cancel(cause)
	}
	return ctx
}

func (p *Pool) newContext() *taskctx.Context {
	ctx, scope := new(taskctx.Context), new(taskctx.Scope)
	ctx.Init(scope)
	switch {
	case p.config.Context != nil:
		scope.Init(p.config.Context)
		if p.parent != nil {
			ctx.Follow(p.parent.context())
		}
	case p.parent != nil:
		scope.Init(p.parent.context())
	default:
		scope.Init(context.Background())
	}
	return ctx
}
