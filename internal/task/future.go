// Package task holds the work that is submitted and then waited for: futures and
// groups. Their state is guarded by their pool's lock.
package task

import (
	"context"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Func is a task in either of its two forms.
type Func[R any] struct {
	Value  func(context.Context) (R, error) // or
	Effect func(context.Context) error
}

func (f Func[R]) check() { fault.NotNil("task function", f.Value == nil && f.Effect == nil) }

func (f Func[R]) call(ctx context.Context) (r R, err error) {
	if f.Value != nil {
		return f.Value(ctx)
	}
	return r, f.Effect(ctx)
}

// A Future is one task and its result. The public futures are defined on it.
//
// Invariants:
//   - resolve is called once: by Settle if the task ran, by Abort if it did not.
//   - value, err and panicked do not change once resolved is set, and are then
//     read without the lock.
type Future[R any] struct {
	job  sched.Job
	ctx  taskctx.Context
	task Func[R]
	done chan struct{} // made by the first call of Done

	resolved atomic.Bool
	panicked bool
	value    R
	err      error
}

// Submit returns the future of an accepted task, or the refusal.
func Submit[R any](ctx context.Context, v *sched.View, task Func[R], wait bool) (*Future[R], error) {
	p := v.Pool()
	fault.NotNil("ctx (the context)", ctx == nil)
	task.check()
	f := &Future[R]{task: task}
	f.job.Init(v, f)
	f.ctx.Init(ctx)
	p.Lock()
	defer p.Unlock()
	if err := p.Admit(ctx, wait); err != nil {
		return nil, err
	}
	f.ctx.Follow(f)
	f.job.Open()
	f.job.Push()
	f.job.RunHere()
	return f, nil
}

// Run implements sched.Work.
func (f *Future[R]) Run(w *sched.Worker) {
	if cause := f.ctx.ParentCause(); cause != nil {
		f.Abort(cause)
		return
	}
	w.Begin(f, sched.Rank{})
	w.Leave()
	var err error
	f.value, err = f.task.call(&f.ctx)
	w.Return()
	w.End(err)
}

// Settle implements sched.Task.
func (f *Future[R]) Settle(err error, p *fault.PanicError) {
	f.panicked = p != nil
	f.resolve(err)
}

// Abort implements sched.Work.
func (f *Future[R]) Abort(cause error) {
	if f.job.Waiting() > 0 {
		f.job.Skip(1)
		f.resolve(cause)
	} else if f.job.IsOpen() {
		f.ctx.Cancel(cause)
	}
}

func (f *Future[R]) resolve(err error) {
	f.task, f.err = Func[R]{}, err
	f.ctx.Release()
	f.resolved.Store(true)
	if f.done != nil {
		close(f.done)
	}
	f.job.Notify()
	f.job.Close()
}

// ParentEnded implements taskctx.Owner.
func (f *Future[R]) ParentEnded() { f.Cancel(f.ctx.ParentCause()) }

// Cancel skips the task if it waits, and cancels its context if it runs.
func (f *Future[R]) Cancel(cause error) {
	f.job.Pool().Lock()
	defer f.job.Pool().Unlock()
	f.Abort(cause)
}

// Done returns a channel that is closed once the future is resolved.
func (f *Future[R]) Done() <-chan struct{} {
	f.job.Pool().Lock()
	defer f.job.Pool().Unlock()
	if f.done == nil {
		f.done = make(chan struct{})
		if f.resolved.Load() {
			close(f.done)
		}
	}
	return f.done
}

// Wait returns the task's result, or raises its panic.
func (f *Future[R]) Wait() (R, error) {
	if !f.resolved.Load() {
		f.job.WaitUntil(f.resolved.Load)
	}
	if f.panicked {
		panic(f.err)
	}
	return f.value, f.err
}
