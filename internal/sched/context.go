package sched

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// A poolContext is what Pool.Context returns. It ends with its pool, with the
// pool's own context, and with its parent's poolContext.
//
// Those two would keep an ordinary child context for as long as they live, and a
// pool needs no shutdown, so a subpool for each request would leak. Here they refer
// only to the inner context, and a finalizer takes that off them once neither the
// pool nor any user has the poolContext.
type poolContext struct {
	context.Context
	base   context.Context // gives the values and the deadline
	cancel context.CancelCauseFunc
	unlink []func() bool
	pin    sync.Once
}

func (c *poolContext) Deadline() (time.Time, bool) { return c.base.Deadline() }

func (c *poolContext) String() string { return "claypoole pool context" }

// follow makes c end when other does, with the cause that why gives.
func (c *poolContext) follow(other context.Context, why func(context.Context) error) {
	cancel := c.cancel
	c.unlink = append(c.unlink, context.AfterFunc(other, func() { cancel(why(other)) }))
}

func (c *poolContext) release() {
	for _, unlink := range c.unlink {
		unlink()
	}
}

// end cancels c, which may be nil.
func (c *poolContext) end(cause error) {
	if c != nil {
		c.cancel(cause)
		c.release()
	}
}

// An outsideContext is a poolContext for anyone but the pool's own tasks. Such a user
// may keep only the Done channel, which no finalizer can see, and wait on it while the
// pool is idle. So asking for the channel makes the links last.
type outsideContext struct{ *poolContext }

func (c outsideContext) Done() <-chan struct{} {
	c.pin.Do(func() { runtime.SetFinalizer(c.poolContext, nil) })
	return c.poolContext.Done()
}

// Context returns a context that ends when the pool is aborted or has finished
// stopping. It takes the lock.
func (p *Pool) Context() context.Context {
	p.Lock()
	p.Poll()
	c := p.context()
	p.Unlock()
	if c.unlink == nil || Identify().Within(p) {
		return c
	}
	return outsideContext{c}
}

func (p *Pool) context() *poolContext {
	var above *poolContext
	if p.parent != nil {
		above = p.parent.context()
	}
	if p.ctx == nil {
		p.ctx = newPoolContext(p.config.Context, above)
	}
	if p.cause != nil {
		p.ctx.end(p.cause)
	} else if above != nil && above.Err() != nil {
		p.ctx.end(context.Cause(above))
	}
	return p.ctx
}

// newPoolContext accepts nil for either argument.
func newPoolContext(own context.Context, above *poolContext) *poolContext {
	c := &poolContext{base: context.Background()}
	if own != nil {
		c.base = own
	} else if above != nil {
		c.base = above
	}
	c.Context, c.cancel = context.WithCancelCause(context.WithoutCancel(c.base))
	if own != nil {
		c.follow(own, abortedBy)
	}
	if above != nil {
		c.follow(above, context.Cause)
	}
	if c.unlink != nil {
		runtime.SetFinalizer(c, (*poolContext).release)
	}
	return c
}
