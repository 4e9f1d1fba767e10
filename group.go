package claypoole

import (
	"context"

	"github.com/claypoole/claypoole/internal/submit"
)

// A Group is a set of tasks on a pool that fail together. The first error, panic or
// refusal cancels the group's context and skips the tasks that have not started.
// Any goroutine may add tasks, the group's own included.
type Group struct {
	core submit.Group[struct{}]
}

// NewGroup returns an empty group that ends if ctx does.
func (p *Pool) NewGroup(ctx context.Context) *Group {
	g := new(Group)
	g.core.Init(ctx, p.core(), p.priority, false)
	return g
}

// Go adds a task. On a full queue it waits for room, or for the group to fail. If
// the pool refuses the task, that is the group's error.
func (g *Group) Go(task func(context.Context) error) { _ = submit.Go(&g.core, task, true) }

// TryGo adds a task if it can without waiting. Otherwise it returns [ErrQueueFull],
// [ErrPoolStopped] or the group's error, and leaves the group as it was.
func (g *Group) TryGo(task func(context.Context) error) error { return submit.Go(&g.core, task, false) }

// Wait returns the group's first error, or the cause of its context, once none of its
// tasks is running, waiting for a slot, or waiting for room in Go. If a task panicked,
// Wait panics with the [*PanicError]. After a nil result the group can be used again.
func (g *Group) Wait() error {
	_, err := g.core.Wait()
	return err
}

// Stop fails the group with [ErrGroupStopped], unless it has failed. It does not wait.
func (g *Group) Stop() { g.core.Fail(ErrGroupStopped) }

// Context returns the context that the tasks are given. Its cause is the group's
// error. Success never cancels it.
func (g *Group) Context() context.Context { return g.core.Context() }

// A ResultGroup is a [Group] whose tasks have results.
type ResultGroup[R any] struct {
	core submit.Group[R]
}

// NewResultGroup is [Pool.NewGroup] for a ResultGroup.
func NewResultGroup[R any](ctx context.Context, p *Pool) *ResultGroup[R] {
	g := new(ResultGroup[R])
	g.core.Init(ctx, p.core(), p.priority, true)
	return g
}

// Go is [Group.Go]. Each call has a place in the results, whether its task runs or not.
func (g *ResultGroup[R]) Go(task func(context.Context) (R, error)) {
	_ = submit.Go(&g.core, task, true)
}

// TryGo is [Group.TryGo]. A task that it refuses has no place in the results.
func (g *ResultGroup[R]) TryGo(task func(context.Context) (R, error)) error {
	return submit.Go(&g.core, task, false)
}

// Wait is [Group.Wait]. It also returns the results in the order of submission, with
// zero values for the tasks that failed or were skipped. The first Go after a
// successful Wait begins a new round, which has results of its own.
func (g *ResultGroup[R]) Wait() ([]R, error) { return g.core.Wait() }

// Stop is [Group.Stop].
func (g *ResultGroup[R]) Stop() { g.core.Fail(ErrGroupStopped) }

// Context is [Group.Context].
func (g *ResultGroup[R]) Context() context.Context { return g.core.Context() }
