package taskctx

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/clock"
)

// A Context has the values and the deadline of its scope. It ends when that does, or
// when its owner cancels it.
type Context struct {
	scope *Scope
	own   atomic.Pointer[handle]
}

// A handle is reachable from its Context alone, and so are its ties.
type handle struct {
	*node
	toScope, toOther *tie
}

// Init prepares c.
func (c *Context) Init(s *Scope) { c.scope = s }

func (c *Context) handle() *handle {
	if c.own.Load() == nil {
		c.own.CompareAndSwap(nil, &handle{node: newNode(c.scope)})
	}
	return c.own.Load()
}

// Cancel ends c with the given cause, or as its scope has ended if it has. It stops
// the work that was begun under c, so the caller must hold no lock.
func (c *Context) Cancel(cause error) { c.handle().cancel(cause) }

// Follow makes c end with other too, with that one's cause. It may be called once, before
// c is used.
func (c *Context) Follow(other *Context) {
	var s Scope
	s.Init(other)
	h, l := c.handle(), new(link)
	n := h.node
	n.second = l
	h.toOther = l.start(&s, func() { n.cancel(s.Cause()) })
}

// end returns a context that has ended as c has, or nil. It does not wait to be told:
// whoever has just cancelled a context expects its children to be done.
func (c *Context) end() context.Context {
	if h := c.own.Load(); h != nil {
		if end := h.end(); end != nil {
			return end
		}
	}
	if end := c.scope.end(); end != nil {
		return c.handle().endAs(end)
	}
	return nil
}

// catchUp is end for the methods that a finalizer reaches, when it cuts a link to a context that
// is derived from c. A finalizer is in no synctest bubble, and to touch a channel of one is fatal.
func (c *Context) catchUp() {
	if h := c.own.Load(); h != nil {
		if std := h.std.Load(); std != nil && std.inBubble && !clock.Fake() {
			return
		}
	}
	c.end()
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.scope.base.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} {
	h := c.handle()
	if c.catchUp(); h.std.Load() == nil {
		if std, t := c.scope.newStandard(); h.std.CompareAndSwap(nil, std) {
			h.toScope = t
		} else {
			std.stop(nil)
		}
	}
	return h.std.Load().done
}

// Err implements context.Context.
func (c *Context) Err() error {
	if end := c.end(); end != nil {
		return end.Err()
	}
	return nil
}

// Value implements context.Context. That is also how context.Cause finds the cause.
func (c *Context) Value(key any) any {
	c.catchUp()
	if h := c.own.Load(); h != nil && h.std.Load() != nil {
		return h.std.Load().ctx.Value(key)
	}
	return c.scope.root.Value(key)
}

// String keeps fmt from reading c's fields while others write them.
func (c *Context) String() string { return "claypoole context" }
