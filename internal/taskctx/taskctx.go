// Package taskctx provides the context that tasks are given.
//
// A context from context.WithCancel must be cancelled to be let go by its parent,
// and cancelling would kill what a task returned, such as a response body. This
// one follows its parent only until Release, and is never cancelled by success.
package taskctx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Context has its parent's values and deadline. Its owner cancels it.
//
// Invariants:
//   - It allocates nothing until a task asks for more than Err or Deadline.
//   - mu is a leaf: it may be taken under a pool's lock.
//   - Init, Follow and Release are called under the owner's lock.
type Context struct {
	parent   context.Context
	mortal   bool        // the parent can end
	unfollow func() bool // nil unless registered on the parent

	following atomic.Bool
	mu        sync.Mutex // orders the writes to full
	full      atomic.Pointer[full]
}

// Init prepares c. It does not yet follow parent.
func (c *Context) Init(parent context.Context) {
	c.parent, c.mortal = parent, parent.Done() != nil
}

// Mortal reports whether the parent can ever end.
func (c *Context) Mortal() bool { return c.mortal }

// ParentCause returns why the parent has ended, or nil.
func (c *Context) ParentCause() error {
	if !c.mortal || c.parent.Err() == nil {
		return nil
	}
	return context.Cause(c.parent)
}

// An Owner is told, on a new goroutine, that its context's parent has ended.
type Owner interface{ ParentEnded() }

// Follow makes the end of the parent reach c and its owner, until Release.
func (c *Context) Follow(o Owner) {
	if c.mortal && c.unfollow == nil {
		c.following.Store(true)
		c.unfollow = context.AfterFunc(c.parent, o.ParentEnded)
	}
}

// Release leaves nothing registered on the parent.
func (c *Context) Release() {
	if c.unfollow != nil {
		c.following.Store(false)
		c.unfollow()
		c.unfollow = nil
	}
}

// Cancel ends c with the given cause, or as its parent ended if it has.
func (c *Context) Cancel(cause error) {
	if f := c.inflate(); c.ParentCause() != nil && f.endLikeParent != nil {
		f.endLikeParent()
	} else {
		f.cancel(cause)
	}
}

// catchUp ends c if the parent has ended, without waiting for the owner to hear
// of it: whoever has just cancelled a context expects its children to be done.
func (c *Context) catchUp() {
	if c.following.Load() && c.ownErr() == nil {
		if cause := c.ParentCause(); cause != nil {
			c.Cancel(cause)
		}
	}
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.parent.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} {
	c.catchUp()
	return c.inflate().ctx.Done()
}

// Err implements context.Context.
func (c *Context) Err() error {
	c.catchUp()
	return c.ownErr()
}

func (c *Context) ownErr() error {
	if f := c.full.Load(); f != nil {
		return f.ctx.Err()
	}
	return nil
}

// Value implements context.Context.
func (c *Context) Value(key any) any { return c.inflate().ctx.Value(key) }

// String keeps fmt from reading c's fields while others write them.
func (c *Context) String() string { return "claypoole task context" }

func (c *Context) inflate() *full {
	if f := c.full.Load(); f != nil {
		return f
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.full.Load() == nil {
		f := &full{Context: c.parent}
		if c.mortal {
			f.never = make(chan struct{})
		}
		f.ctx, f.cancel = context.WithCancelCause(f)
		c.full.Store(f)
	}
	return c.full.Load()
}

// A full holds the standard context behind a Context, so that context.Cause and
// derived contexts work as usual. It also poses as that context's parent: the
// context package then hands it the one function that can end the context with
// the parent's own Err, such as DeadlineExceeded, and registers nothing.
type full struct {
	context.Context // the real parent
	never           chan struct{}
	endLikeParent   func()

	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (f *full) Done() <-chan struct{} { return f.never }

func (f *full) AfterFunc(end func()) (stop func() bool) {
	f.endLikeParent = end
	return func() bool { return false }
}
