package sched

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
)

// A View is a pool and a priority. The public Pool type is defined on it, so its
// fields are unexported and it embeds nothing. Its methods are called without the
// lock.
type View struct {
	pool     *Pool
	priority int
}

// New returns a view of a new root pool.
func New[O ~func(*Config)](size int, opts []O) *View {
	return &View{pool: newPool(nil, size, opts)}
}

// NewSerial returns a view of a new pool that starts no goroutines.
func NewSerial() *View {
	v := New[func(*Config)](1, nil)
	v.pool.serial = true
	return v
}

// NewSub returns a view, at v's priority, of a new subpool of v's pool.
func NewSub[O ~func(*Config)](v *View, size int, opts []O) *View {
	return &View{pool: newPool(v.Pool(), size, opts), priority: v.priority}
}

// Pool returns the pool. It panics if a user passed a nil or zero one.
func (v *View) Pool() *Pool {
	if v == nil || v.pool == nil {
		fault.Misuse("pool is nil, or was not made by NewPool")
	}
	return v.pool
}

// WithPriority returns another view of the same pool.
func (v *View) WithPriority(priority int) *View {
	return &View{pool: v.Pool(), priority: priority}
}

// Go submits a task that nobody waits for.
func (v *View) Go(task func(), wait bool) error {
	p := v.Pool()
	fault.NotNil("task function", task == nil)
	p.Lock()
	defer p.Unlock()
	if err := p.Admit(context.Background(), wait); err != nil {
		return err
	}
	l := p.lanes.get(v)
	l.job.Open()
	l.tasks.Push(laneTask{task, l.job.Push()})
	l.job.RunHere()
	return nil
}
