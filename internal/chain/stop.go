package chain

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/list"
	"github.com/claypoole/claypoole/internal/mark"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Stop tells one loop over a source to end. Whoever runs the loop owns it and fires it.
// A nil Stop never fires.
//
// Invariants:
//   - When Fire returns, in any goroutine, every listener has been called. So a stop has
//     then reached the head of the chain, but for loops that have yet to begin, which Listen stops.
//   - A listener may wait for the stops further up to fire, but never for a task or a source.
//   - Listeners are called before the patience starts to run out.
type Stop struct {
	scope    *taskctx.Scope // its end counts as a firing, before the owner has heard of it
	patience *Patience      // nil if nobody can give up on the loop
	pool     *slots.Pool    // handles the source's panics; nil unless a stage reads it
	around   *Stop          // of the user's source that the loop is in, if it has no patience

	fired  atomic.Bool
	firing sync.Once

	mu        sync.Mutex
	cause     error
	blame     error
	done      chan struct{}
	listeners list.List[Listener]
	timed     bool // the patience is this stop's own
}

// Init prepares the stop of a loop that has its own goroutine.
func (s *Stop) Init(scope *taskctx.Scope, pool *slots.Pool, patience *Patience) {
	s.scope, s.pool, s.patience, s.timed = scope, pool, patience, true
}

// InitWithin prepares the stop of a loop that runs within outer's. That and pool may be nil.
func (s *Stop) InitWithin(scope *taskctx.Scope, pool *slots.Pool, outer *Stop) {
	s.scope, s.pool = scope, pool
	if outer != nil {
		s.pool, s.patience = cmp.Or(pool, outer.pool), outer.patience
	}
}

// Fired reports whether the loop must end. It knows of the scope's end before Done and the listeners
// do, which hear only of Fire.
func (s *Stop) Fired() bool { return s != nil && (s.fired.Load() || s.scope.Ended()) }

// Cause returns why the stop has fired, or context.Canceled for a loop that was simply left.
func (s *Stop) Cause() error {
	if s == nil {
		return context.Canceled
	}
	s.mu.Lock()
	cause := s.cause
	s.mu.Unlock()
	return cmp.Or(cause, s.scope.Cause(), context.Canceled)
}

// Context returns a context with the values and the deadline of whoever reads.
func (s *Stop) Context() context.Context {
	if s == nil || s.scope.Values() == nil {
		return context.Background()
	}
	return s.scope.Values()
}

// Done returns a channel that is closed when the stop fires.
func (s *Stop) Done() <-chan struct{} {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done == nil {
		s.done = make(chan struct{})
		if s.cause != nil {
			close(s.done)
		}
	}
	return s.done
}

// Fire stops the loop. The first cause stays.
func (s *Stop) Fire(cause error) {
	s.firing.Do(func() {
		s.mu.Lock()
		s.cause = cause
		s.fired.Store(true)
		if s.done != nil {
			close(s.done)
		}
		listeners := s.listeners.Values()
		s.mu.Unlock()
		jitter.Step()
		for _, l := range listeners {
			l.fired()
		}
		if s.timed {
			s.patience.start(cause)
		}
	})
}

// A Listener is told when a stop fires.
type Listener struct {
	stop  *Stop
	fired func()
	link  list.Link[Listener]
}

// Listen has fired called when s fires, or now if it has.
func (s *Stop) Listen(fired func()) *Listener {
	if s == nil {
		return nil
	}
	l := &Listener{stop: s, fired: fired}
	s.mu.Lock()
	late := s.cause != nil
	s.listeners.Push(&l.link, l)
	s.mu.Unlock()
	if late {
		fired()
	}
	return l
}

// Close stops listening. l may be nil.
func (l *Listener) Close() {
	if l != nil {
		l.stop.mu.Lock()
		defer l.stop.mu.Unlock()
		l.stop.listeners.Remove(&l.link)
	}
}

// Blame leaves word of a failure that the stop has kept from being delivered, so that a
// cancellation does not hide it. The first stays.
func (s *Stop) Blame(failure error) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.blame = cmp.Or(s.blame, failure)
	}
}

// Hold is for glue that has an error, and may block before it can pass it on. The error is
// blamed if the stop fires before release is called. One bad item's is not, since a reader
// would take the cancellation for that item, and nor is one that may only echo the stop.
func (s *Stop) Hold(err error) (release func()) {
	if s == nil || s.Fired() || fault.IsItemError(err) {
		return func() {}
	}
	l := s.Listen(func() { s.Blame(err) })
	return func() {
		if s.Fired() {
			s.Blame(err)
		}
		l.Close()
	}
}

// Blamed returns what Blame was given, or nil.
func (s *Stop) Blamed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blame
}

// A Frame marks a goroutine as being in a source. Only that goroutine may change it.
type Frame struct {
	Stop *Stop // nil while it is in other code
	By   *slots.Agent
	Body func()
}

// Run calls the body under the mark.
func (f *Frame) Run() { mark.Run(f) }

// Go is Run on a new goroutine.
func (f *Frame) Go() { go mark.Run(f) }

// RunMarked implements mark.Body.
func (f *Frame) RunMarked() { f.Body() }

// Agent implements slots.Marked.
func (f *Frame) Agent() *slots.Agent { return f.By }

// Here returns the frame of the calling goroutine, without a body. It walks the stack.
func Here() Frame {
	m := mark.Current()
	return Frame{Stop: stopOf(m), By: slots.AgentOf(m)}
}

// Ambient returns the stop of the source that the calling goroutine is in, or nil.
func Ambient() *Stop { return stopOf(mark.Current()) }

func stopOf(m *mark.Mark) *Stop {
	if f, ok := m.Body().(*Frame); ok {
		return f.Stop
	}
	return nil
}
