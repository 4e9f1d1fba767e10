package claypoole

import (
	"context"

	"github.com/claypoole/claypoole/internal/submit"
)

// Go runs task on the pool, with nobody waiting for it. On a full queue it waits for
// room. It returns [ErrPoolStopped] if the task was refused. A panic in the task
// goes to the pool's panic handler. If the pool is aborted before the task starts, the
// task is dropped, and only [Stats] tells.
func (p *Pool) Go(task func()) error { return p.looseTasks().Go(task, true) }

// TryGo is [Pool.Go], but returns [ErrQueueFull] rather than wait.
func (p *Pool) TryGo(task func()) error { return p.looseTasks().Go(task, false) }

func (p *Pool) looseTasks() *submit.Loose {
	if core := p.core(); p.loose.Load() == nil {
		p.loose.CompareAndSwap(nil, submit.NewLoose(core, p.priority))
	}
	return p.loose.Load()
}

// Submit runs task on p and returns its future. On a full queue it waits for room.
// A refusal is returned here, never through the future: [ErrPoolStopped], or the
// cause of ctx if that has ended.
//
// If ctx ends before the task starts, it never runs, and the future resolves at
// once with the cause. The task's context ends when ctx does, also after the task has
// returned. The library does not cancel it when the task succeeds.
func Submit[R any](ctx context.Context, p *Pool, task func(context.Context) (R, error)) (*Future[R], error) {
	return newFuture(ctx, p, task, true)
}

// TrySubmit is [Submit], but returns [ErrQueueFull] rather than wait.
func TrySubmit[R any](ctx context.Context, p *Pool, task func(context.Context) (R, error)) (*Future[R], error) {
	return newFuture(ctx, p, task, false)
}

// Submit is the function [Submit] for a task with no value.
func (p *Pool) Submit(ctx context.Context, task func(context.Context) error) (*Task, error) {
	return newTask(ctx, p, task, true)
}

// TrySubmit is [Pool.Submit], but returns [ErrQueueFull] rather than wait.
func (p *Pool) TrySubmit(ctx context.Context, task func(context.Context) error) (*Task, error) {
	return newTask(ctx, p, task, false)
}

func newFuture[R any](ctx context.Context, p *Pool, task func(context.Context) (R, error), wait bool) (*Future[R], error) {
	f := new(Future[R])
	if err := submit.Start(ctx, &f.core, p.core(), p.priority, task, wait); err != nil {
		return nil, err
	}
	return f, nil
}

func newTask(ctx context.Context, p *Pool, task func(context.Context) error, wait bool) (*Task, error) {
	t := new(Task)
	if err := submit.Start(ctx, &t.core, p.core(), p.priority, task, wait); err != nil {
		return nil, err
	}
	return t, nil
}

// A Future is the result of a submitted task. Any goroutine may use it.
type Future[R any] struct {
	core submit.Future[R]
}

// Wait returns what the task returned, or the reason why it never ran. If the task
// panicked, Wait panics with the [*PanicError].
func (f *Future[R]) Wait() (R, error) { return f.core.Wait() }

// Done returns a channel that is closed when Wait would not block. A task that waits
// on it, unlike one in Wait, keeps its slot idle unless it does so in [Blocking].
func (f *Future[R]) Done() <-chan struct{} { return f.core.Done() }

// Cancel resolves the future with context.Canceled if the task has not started, and
// cancels its context if it is running. After that it does nothing.
func (f *Future[R]) Cancel() { f.core.Cancel() }

// A Task is a [Future] with no value.
type Task struct {
	core submit.Future[struct{}]
}

// Wait is [Future.Wait].
func (t *Task) Wait() error {
	_, err := t.core.Wait()
	return err
}

// Done is [Future.Done].
func (t *Task) Done() <-chan struct{} { return t.core.Done() }

// Cancel is [Future.Cancel].
func (t *Task) Cancel() { t.core.Cancel() }
