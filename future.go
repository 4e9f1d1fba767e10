package claypoole

import (
	"context"

	"github.com/claypoole/claypoole/internal/task"
)

// Go runs task on the pool, with nobody waiting for it. On a full queue it waits for
// room. It returns [ErrPoolStopped] if the task was refused. A panic in the task
// goes to the pool's panic handler.
func (p *Pool) Go(task func()) error { return p.view().Go(task, true) }

// TryGo is [Pool.Go], but returns [ErrQueueFull] rather than wait.
func (p *Pool) TryGo(task func()) error { return p.view().Go(task, false) }

// Submit runs task on p and returns its future. On a full queue it waits for room.
// A refusal is returned here, never through the future: [ErrPoolStopped], or the
// cause of ctx if that has ended.
//
// If ctx ends before the task starts, it never runs, and the future resolves at
// once with the cause. If ctx ends later, the task's context is cancelled. Success
// never cancels it.
func Submit[R any](ctx context.Context, p *Pool, task func(context.Context) (R, error)) (*Future[R], error) {
	return submit(ctx, p, valueFunc(task), true)
}

// TrySubmit is [Submit], but returns [ErrQueueFull] rather than wait.
func TrySubmit[R any](ctx context.Context, p *Pool, task func(context.Context) (R, error)) (*Future[R], error) {
	return submit(ctx, p, valueFunc(task), false)
}

// Submit is the function [Submit] for a task with no value.
func (p *Pool) Submit(ctx context.Context, task func(context.Context) error) (*Task, error) {
	f, err := submit(ctx, p, effectFunc(task), true)
	return (*Task)(f), err
}

// TrySubmit is [Pool.Submit], but returns [ErrQueueFull] rather than wait.
func (p *Pool) TrySubmit(ctx context.Context, task func(context.Context) error) (*Task, error) {
	f, err := submit(ctx, p, effectFunc(task), false)
	return (*Task)(f), err
}

func submit[R any](ctx context.Context, p *Pool, f task.Func[R], wait bool) (*Future[R], error) {
	future, err := task.Submit(ctx, p.view(), f, wait)
	return (*Future[R])(future), err
}

func valueFunc[R any](f func(context.Context) (R, error)) task.Func[R] { return task.Func[R]{Value: f} }
func effectFunc(f func(context.Context) error) task.Func[struct{}] {
	return task.Func[struct{}]{Effect: f}
}

// A Future is the result of a submitted task. Any goroutine may use it.
type Future[R any] task.Future[R]

// Wait returns what the task returned, or the reason why it never ran. If the task
// panicked, Wait panics with the [*PanicError].
func (f *Future[R]) Wait() (R, error) { return (*task.Future[R])(f).Wait() }

// Done returns a channel that is closed when Wait would not block. A task that waits
// on it, unlike one in Wait, does not lend its slot.
func (f *Future[R]) Done() <-chan struct{} { return (*task.Future[R])(f).Done() }

// Cancel resolves the future with context.Canceled if the task has not started, and
// cancels its context if it is running. After that it does nothing.
func (f *Future[R]) Cancel() { (*task.Future[R])(f).Cancel(context.Canceled) }

// A Task is a [Future] with no value.
type Task Future[struct{}]

// Wait is [Future.Wait].
func (t *Task) Wait() error {
	_, err := (*Future[struct{}])(t).Wait()
	return err
}

// Done is [Future.Done].
func (t *Task) Done() <-chan struct{} { return (*Future[struct{}])(t).Done() }

// Cancel is [Future.Cancel].
func (t *Task) Cancel() { (*Future[struct{}])(t).Cancel() }
