package task

import (
	"context"
	"slices"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/sched"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Group is tasks that fail together. The public groups are defined on it.
//
// Invariants:
//   - Tasks start in the order of submission, so the next to start has the
//     result at index started.
//   - Once err is set no task waits, and none is accepted.
//   - The job is open exactly while a task waits or runs. The context follows the
//     caller's from the start, or from a Go, until the group fails or Wait returns.
type Group[R any] struct {
	job      sched.Job
	ctx      taskctx.Context
	tasks    fifo.Queue[member[R]]
	started  int
	entering int // calls of Go that wait for room
	results  []R

	err      error
	panicked *fault.PanicError
}

type member[R any] struct {
	task   Func[R]
	ticket sched.Ticket
}

// NewGroup returns an empty group.
func NewGroup[R any](ctx context.Context, v *sched.View) *Group[R] {
	p := v.Pool()
	fault.NotNil("ctx (the context)", ctx == nil)
	g := new(Group[R])
	g.job.Init(v, g)
	g.ctx.Init(ctx)
	p.Lock()
	defer p.Unlock()
	g.ctx.Follow(g)
	return g
}

// Context returns the context that the tasks are given.
func (g *Group[R]) Context() context.Context { return &g.ctx }

// Go adds a task. With wait set, a refusal fails the group.
func (g *Group[R]) Go(task Func[R], wait bool) error {
	task.check()
	p := g.job.Pool()
	p.Lock()
	defer p.Unlock()
	if g.err == nil {
		g.ctx.Follow(g)
	}
	g.entering++
	err := p.Admit(&g.ctx, wait)
	if g.entering--; err != nil {
		if wait {
			g.Abort(err)
			g.addResult()
		}
		return err
	}
	g.addResult()
	g.job.Open()
	g.tasks.Push(member[R]{task, g.job.Push()})
	g.job.RunHere()
	return nil
}

func (g *Group[R]) addResult() {
	var zero R
	g.results = append(g.results, zero)
}

// Run implements sched.Work.
func (g *Group[R]) Run(w *sched.Worker) {
	if g.poll(); g.err != nil {
		return
	}
	m, i := g.tasks.Pop(), g.started
	g.started++
	w.Begin(g, g.job.Rank(g.tasks.Front().ticket))
	w.Leave()
	r, err := m.task.call(&g.ctx)
	w.Return()
	w.End(err)
	if err == nil {
		g.results[i] = r // the lock is still held, so no waiter has looked
	}
}

// Settle implements sched.Task.
func (g *Group[R]) Settle(err error, p *fault.PanicError) {
	if err != nil {
		if g.panicked == nil {
			g.panicked = p
		}
		g.poll() // err may be only an echo of the caller's context
		g.Abort(err)
	}
	g.closeIfIdle()
}

// Abort implements sched.Work. The first cause is the group's error.
func (g *Group[R]) Abort(cause error) {
	if g.err != nil {
		return
	}
	g.err = cause
	g.ctx.Cancel(cause)
	g.ctx.Release()
	g.tasks = fifo.Queue[member[R]]{}
	g.job.Skip(g.job.Waiting())
	g.closeIfIdle()
}

func (g *Group[R]) closeIfIdle() {
	if g.job.Idle() {
		g.job.Close()
		g.job.Notify()
	}
}

// poll fails the group if the caller's context has ended while it was followed.
func (g *Group[R]) poll() {
	if g.ctx.Mortal() && g.ctx.Err() != nil {
		g.Abort(context.Cause(&g.ctx))
	}
}

// ParentEnded implements taskctx.Owner.
func (g *Group[R]) ParentEnded() {
	g.job.Pool().Lock()
	defer g.job.Pool().Unlock()
	g.poll()
}

// Stop fails the group with ErrGroupStopped.
func (g *Group[R]) Stop() {
	g.job.Pool().Lock()
	defer g.job.Pool().Unlock()
	g.poll()
	g.Abort(fault.ErrGroupStopped)
}

// Wait returns the results and the first error once no task waits or runs, or
// raises the first panic.
func (g *Group[R]) Wait() (results []R, err error) {
	var panicked *fault.PanicError
	g.job.WaitUntil(func() bool {
		if g.poll(); !g.job.Idle() {
			return false
		}
		if g.entering == 0 {
			g.ctx.Release()
		}
		results, err, panicked = slices.Clone(g.results), g.err, g.panicked
		return true
	})
	if panicked != nil {
		panic(panicked)
	}
	return results, err
}
