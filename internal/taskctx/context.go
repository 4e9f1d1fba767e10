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
	own   atomic.Pointer[node] // which does not refer back
}

// Init prepares c.
func (c *Context) Init(s *Scope) { c.scope = s }

func (c *Context) node() *node {
	if c.own.Load() == nil {
		c.own.CompareAndSwap(nil, newNode(c.scope))
	}
	return c.own.Load()
}

// Cancel ends c with the given cause, or as its scope has ended if it has. It stops
// the work that was begun under c, so the caller must hold no lock.
func (c *Context) Cancel(cause error) { c.node().cancel(cause) }

// Follow makes c end with other too, with that one's cause. It may be called once, before
// c is used.
func (c *Context) Follow(other *Context) {
	var s Scope
	s.Init(other)
	n := c.node()
	n.second = new(link)
	n.second.start(c, &s, func() { n.cancel(s.Cause()) })
}

// end returns a context that has ended as c has, or nil. It does not wait to be told:
// whoever has just cancelled a context expects its children to be done.
func (c *Context) end() context.Context {
	if n := c.own.Load(); n != nil {
		if end := n.end(); end != nil {
			return end
		}
	}
	if end := c.scope.end(); end != nil {
		return c.node().endAs(end)
	}
	return nil
}

// catchUp is end for the methods that a cleanup reaches, when it cuts a link to a context that
// is derived from c. A cleanup is in no synctest bubble, and to touch a channel of one is fatal.
func (c *Context) catchUp() {
	if n := c.own.Load(); n != nil {
		if std := n.std.Load(); std != nil && std.inBubble && !clock.Fake() {
			return
		}
	}
	c.end()
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.scope.base.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} {
	n := c.node()
	if c.catchUp(); n.std.Load() == nil {
		if std := c.newStandard(); !n.std.CompareAndSwap(nil, std) {
			std.stop(nil)
		}
	}
	return n.std.Load().done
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
	if n := c.own.Load(); n != nil && n.std.Load() != nil {
		return n.std.Load().ctx.Value(key)
	}
	return c.scope.root.Value(key)
}

// String keeps fmt from reading c's fields while others write them.
func (c *Context) String() string { return "claypoole context" }
