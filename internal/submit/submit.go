// Package submit is the work that is handed to a pool one task at a time: Go tasks, futures
// and groups. The scheduler keeps their queue, and knows when they are over. This package
// runs the tasks, and keeps their contexts and results.
package submit

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// Func is the two kinds of task that take a context.
type Func[R any] interface {
	func(context.Context) (R, error) | func(context.Context) error
}

// call runs the slot's task, which is a Func[R].
func call[R any](ctx context.Context, slot *slots.Slot) (value R, _ error) {
	if task, ok := slot.Task.(func(context.Context) error); ok {
		return value, task(ctx)
	}
	return slot.Task.(func(context.Context) (R, error))(ctx)
}

// Loose is the tasks of Pool.Go that have one priority.
type Loose struct {
	job   slots.Job
	scope taskctx.Scope
}

// NewLoose returns a Loose with no task.
func NewLoose(p *slots.Pool, priority int) *Loose {
	l := new(Loose)
	l.scope.Init(p.Labelled(context.Background()))
	l.job.Init(slots.Loose, p, priority, &l.scope, l)
	return l
}

// Go adds a task. With wait set it waits for room in the queue.
func (l *Loose) Go(task func(), wait bool) error {
	fault.NotNil("the task", task == nil)
	return l.job.Submit(task, wait)
}

// Serve implements slots.Work.
func (l *Loose) Serve(slot *slots.Slot) {
	returned := false
	defer func() {
		if !returned {
			slot.Fail()
			l.job.Pool().Catch(recover(), func(error) {})
		}
	}()
	slot.Task.(func())()
	returned = true
}

// Abort implements slots.Work. A running task has no context to cancel.
func (*Loose) Abort(error) {}

// withContext is what futures and groups have in common.
type withContext struct {
	job   slots.Job
	scope taskctx.Scope
	ctx   taskctx.Context
}

func (w *withContext) init(ctx context.Context, kind slots.Kind, p *slots.Pool, priority int, work slots.Work) {
	fault.NotNil("ctx (the context)", ctx == nil)
	w.scope.Init(p.Labelled(ctx))
	w.ctx.Init(&w.scope)
	w.job.Init(kind, p, priority, &w.scope, work)
}

// Abort implements slots.Work.
func (w *withContext) Abort(cause error) { w.ctx.Cancel(cause) }
