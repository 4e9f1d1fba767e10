package taskctx

import (
	"context"
	"runtime"
	"sync"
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

// A handle is reachable from its Context alone, and so is its token.
type handle struct {
	*node
	once  sync.Once
	token *token
}

// A token's finalizer tells when the Context is gone. It refers to the node only until that has
// ended: a value of the parent may refer to the Context, and a cycle through a finalizer is
// never collected.
type token struct{ node *atomic.Pointer[node] }

// Init prepares c.
func (c *Context) Init(s *Scope) { c.scope = s }

// A Slab makes the contexts of one scope, many to an allocation. Its zero value is ready, and its owner guards it.
type Slab struct {
	all  []Context
	used int
}

const slabSize = 255 // with the allocator's header, that fills a size class

// New returns a new context.
func (b *Slab) New(s *Scope) *Context {
	if b.used == len(b.all) {
		b.refill(s)
	}
	b.used++
	return &b.all[b.used-1]
}

// Peek returns the next contexts that New would: at least one, and at most n.
func (b *Slab) Peek(s *Scope, n int) []Context {
	if b.used == len(b.all) {
		b.refill(s)
	}
	return b.all[b.used:min(b.used+n, len(b.all))]
}

// Skip passes over n contexts that Peek has returned.
func (b *Slab) Skip(n int) { b.used += n }

func (b *Slab) refill(s *Scope) {
	b.all, b.used = make([]Context, min(2*len(b.all)+1, slabSize)), 0
	for i := range b.all {
		b.all[i].scope = s
	}
}

func (c *Context) handle() *handle {
	if c.own.Load() == nil {
		c.own.CompareAndSwap(nil, &handle{node: newNode(c.scope)})
	}
	return c.own.Load()
}

// Cancel ends c with the given cause, or as its scope has ended if it has. It stops
// the work that was begun under c, so the caller must hold no lock.
func (c *Context) Cancel(cause error) { c.handle().cancel(cause) }

// Follow makes c end with other too, with that one's cause. It may be called once.
func (c *Context) Follow(other *Context) {
	var s Scope
	s.Init(other)
	h := c.handle()
	h.follow(&s)
	if s.CanDrop() {
		h.dropLinksWhenCollected()
	}
}

// end returns a context that has ended as c has, or nil. It does not wait to be told:
// whoever has just cancelled a context expects its children to be done.
func (c *Context) end() context.Context {
	if h := c.own.Load(); h != nil {
		if end := h.end.Load(); end != nil {
			return h.settle(*end)
		}
	}
	if end := c.scope.end(); end != nil {
		return c.handle().settle(end)
	}
	return nil
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.scope.base.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} {
	h := c.handle()
	if h.std.Load() == nil && h.standardize() && c.scope.CanEnd() {
		h.dropLinksWhenCollected()
	}
	c.end()
	return h.std.Load().ctx.Done()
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
	end := c.end()
	if h := c.own.Load(); h != nil && h.std.Load() != nil {
		return h.std.Load().ctx.Value(key)
	}
	if end != nil {
		return end.Value(key)
	}
	return c.scope.root.Value(key)
}

// String keeps fmt from reading c's fields while others write them.
func (c *Context) String() string { return "claypoole context" }

func (h *handle) dropLinksWhenCollected() {
	h.once.Do(func() {
		if !h.scope.CanDrop() {
			return
		}
		h.token = &token{h.lendSelf()}
		runtime.SetFinalizer(h.token, func(t *token) {
			if n := t.node.Load(); n != nil {
				n.drop()
			}
		})
	})
}

// CanDrop reports whether a finalizer may stop a watch on s. Package context watches a
// hand-written context from a goroutine, and to wake that from outside its synctest
// bubble is fatal. There the watch lasts until the context ends.
func (s *Scope) CanDrop() bool {
	if _, ok := s.root.(afterFuncer); ok || s.done == nil || !clock.Fake() {
		return true
	}
	p := &probe{Context: s.root}
	context.AfterFunc(p, func() {})()
	return !p.asked
}

type afterFuncer interface{ AfterFunc(func()) func() bool }

// A probe is asked for its AfterFunc only if the context in it is not a standard one.
type probe struct {
	context.Context
	asked bool
}

func (p *probe) AfterFunc(func()) func() bool {
	p.asked = true
	return func() bool { return true }
}
