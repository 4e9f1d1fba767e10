package claypoole

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/submit"
)

// Unlimited is a pool size, queue size or backlog without a bound.
const Unlimited = math.MaxInt

// A Pool is a limit on how many tasks run at once, across all the maps, futures and
// groups that share it. Submitted tasks start in order of arrival, and maps take turns
// with them and with each other; see also [Pool.WithPriority]. Its methods may be called
// from any goroutine.
//
// An idle pool holds no goroutine and no timer, so it needs no shutdown, and one
// can be made for a single call. A busy one runs many tasks on each goroutine, so a task
// that calls runtime.LockOSThread must unlock the thread before it returns.
type Pool struct {
	slots    *slots.Pool
	priority int
	loose    atomic.Pointer[submit.Loose] // made by the first call of Go
}

func (p *Pool) core() *slots.Pool {
	if p == nil || p.slots == nil {
		fault.Misuse("the pool is nil, or was not made by NewPool")
	}
	return p.slots
}

// NewPool returns a pool that runs at most size tasks at once, size ≥ 1.
func NewPool(size int, opts ...PoolOption) *Pool {
	checkSize(size)
	return &Pool{slots: slots.New(size, configure(defaultConfig(), opts))}
}

// Serial returns a pool that runs everything on the calling goroutine, for debugging
// and profiling. Eager maps and submitted tasks finish before their call returns;
// lazy maps run one item for each result.
//
// Results, errors and panics are as on any pool. But a stuck source is waited for
// without limit, runtime.Goexit ends the calling goroutine, and pauses, backlogs and
// budgets do nothing.
func Serial() *Pool { return &Pool{slots: slots.NewSerial(defaultConfig())} }

// NewSubpool returns a pool that runs at most size tasks at once, on p's slots. It
// has p's priority and options, but for those given here, and a queue of its own.
// Stopping p stops it. p keeps no reference to it while it is idle.
func (p *Pool) NewSubpool(size int, opts ...PoolOption) *Pool {
	checkSize(size)
	return &Pool{slots: p.core().NewSubpool(size, configure(p.core().Inherited(), opts)), priority: p.priority}
}

// Resize sets the pool's size, size ≥ 1. Growing starts waiting tasks at once;
// shrinking takes effect as tasks end. The default buffers of running stages follow.
// It does nothing to a [Serial] pool.
func (p *Pool) Resize(size int) {
	checkSize(size)
	p.core().Resize(size)
}

// Pause keeps the tasks of the pool and its subpools from starting, until resume is
// called. Running tasks go on, and so does the nested work in their slots. The pool still
// accepts tasks, as far as its queue has room.
//
// With several pauses, the pool goes on once each is resumed. Resuming twice does no
// harm, and stopping the pool overrides every pause.
func (p *Pool) Pause() (resume func()) { return p.core().Pause() }

func checkSize(size int) { fault.AtLeast("the pool's size", size, 1) }

// A PoolOption adjusts a pool or a subpool.
type PoolOption func(*poolConfig)

type poolConfig = slots.Config

func defaultConfig() poolConfig { return poolConfig{QueueSize: Unlimited, OnPanic: logPanics} }

func configure(base poolConfig, opts []PoolOption) poolConfig {
	if len(opts) == 0 {
		return base
	}
	config := base
	for _, opt := range opts {
		fault.NotNil("a pool option", opt == nil)
		opt(&config)
	}
	return config
}

// WithName names the pool in its [Stats], and gives its tasks the pprof label "pool".
func WithName(name string) PoolOption {
	return func(c *poolConfig) { c.Name = name }
}

// WithContext aborts the pool when ctx ends, as [Pool.Shutdown] describes.
func WithContext(ctx context.Context) PoolOption {
	fault.NotNil("WithContext: ctx (the context)", ctx == nil)
	return func(c *poolConfig) { c.Context = ctx }
}

// WithQueueSize lets at most n submitted tasks wait for a slot, n ≥ 0. On a full
// queue Go and Submit wait, and the Try forms return [ErrQueueFull]. The default is
// [Unlimited]. The tasks of maps and slice forms do not count.
func WithQueueSize(n int) PoolOption {
	fault.AtLeast("WithQueueSize: the queue size", n, 0)
	return func(c *poolConfig) { c.QueueSize = n }
}
