package claypoole

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
)

// Stop makes the pool and its subpools refuse new work with [ErrPoolStopped], and
// returns at once. Accepted tasks and stages already begun run to their end, and
// what they start on the pool is still accepted. Then the channel is closed.
//
// The channel also waits for a map that a slow reader is holding back.
func (p *Pool) Stop() <-chan struct{} { return p.core().Stop() }

// StopAndWait is [Pool.Stop], and a wait for its channel. It panics if called from
// a task, source or hook of the pool, which would wait for itself. A task of a parent
// pool may call it, and lends its slot meanwhile.
func (p *Pool) StopAndWait() { p.core().StopAndWait() }

// Shutdown stops the pool and waits until its work is done or ctx ends. If ctx ends
// first, it aborts the pool and returns ctx.Err() at once. A task of a parent pool lends its
// slot meanwhile.
//
// An abort skips the waiting tasks and cancels the context of the running ones.
// Stages, groups and skipped futures report an error that matches [ErrPoolStopped].
// The channel of [Pool.Stop] tells when the last task has returned.
func (p *Pool) Shutdown(ctx context.Context) error {
	fault.NotNil("ctx (the context)", ctx == nil)
	return p.core().Shutdown(ctx)
}

// Stopped reports whether the pool refuses new work. Its tasks may still be running.
func (p *Pool) Stopped() bool { return p.core().Stopped() }

// Context returns a context that ends when the pool is aborted, or has finished
// stopping. It has the values of the context given to [WithContext]. A task given to [Pool.Go] can
// watch it for an abort.
//
// Keep the context itself, or one derived from it, for as long as you wait on its Done
// channel. Once neither it nor the pool is reachable, it stops following its parent.
func (p *Pool) Context() context.Context { return p.core().Context() }
