package claypoole

import (
	"context"
	"math"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// Unlimited is a pool size, queue size or backlog without a bound.
const Unlimited = math.MaxInt

// A Pool is a limit on how many tasks run at once, across all the stages, futures
// and groups that share it. Waiting tasks start first come, first served; see also
// [Pool.WithPriority]. Its methods may be called from any goroutine.
//
// An idle pool holds no goroutine and no timer, so it needs no shutdown, and one
// can be made for a single call.
type Pool sched.View

func (p *Pool) view() *sched.View { return (*sched.View)(p) }
func (p *Pool) core() *sched.Pool { return p.view().Pool() }

// NewPool returns a pool that runs at most size tasks at once, size ≥ 1.
func NewPool(size int, opts ...PoolOption) *Pool {
	return (*Pool)(sched.New(size, opts))
}

// Serial returns a pool that runs everything on the calling goroutine, for debugging
// and profiling. Eager maps and submitted tasks finish before their call returns;
// lazy maps run one item for each result.
//
// Results, errors and panics are as on any pool. But a stuck source is waited for
// without limit, and runtime.Goexit ends the calling goroutine.
func Serial() *Pool { return (*Pool)(sched.NewSerial()) }

// NewSubpool returns a pool that runs at most size tasks at once, on p's slots. It
// has p's priority and options, but for those given here, and a queue of its own.
// Stopping p stops it. p keeps no reference to it while it is idle.
func (p *Pool) NewSubpool(size int, opts ...PoolOption) *Pool {
	return (*Pool)(sched.NewSub(p.view(), size, opts))
}

// Resize sets the pool's size, size ≥ 1. Growing starts waiting tasks at once;
// shrinking takes effect as tasks end. The default buffers of running stages follow.
// It does nothing to a [Serial] pool.
func (p *Pool) Resize(size int) { p.core().Resize(size) }

// A PoolOption adjusts a pool or a subpool.
type PoolOption func(*sched.Config)

// WithName names the pool in its [Stats], and labels its workers in pprof profiles
// under the key "pool".
func WithName(name string) PoolOption {
	return func(c *sched.Config) { c.Name = name }
}

// WithContext aborts the pool when ctx ends, as [Pool.Shutdown] describes.
func WithContext(ctx context.Context) PoolOption {
	fault.NotNil("WithContext: ctx (the context)", ctx == nil)
	return func(c *sched.Config) { c.Context = ctx }
}

// WithQueueSize lets at most n submitted tasks wait for a slot, n ≥ 0. On a full
// queue Go and Submit wait, and the Try forms return [ErrQueueFull]. The default is
// [Unlimited]. The tasks of a stage do not count: its buffer bounds them.
func WithQueueSize(n int) PoolOption {
	fault.AtLeast("WithQueueSize: the queue size", n, 0)
	return func(c *sched.Config) { c.QueueSize = n }
}

// WithPanicHandler has h called with each panic as it happens, on the goroutine
// that panicked, so calls may overlap. The default logs with log/slog. The panic is
// still raised in whoever reads or waits. A panic in h itself is only logged.
func WithPanicHandler(h func(*PanicError)) PoolOption {
	fault.NotNil("WithPanicHandler: the handler function", h == nil)
	return func(c *sched.Config) { c.OnPanic = h }
}
