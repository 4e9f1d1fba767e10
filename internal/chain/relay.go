package chain

import (
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
	"github.com/claypoole/claypoole/internal/wake"
)

// Cursor begins a loop over s that is pulled from. Unless prompt is set, the cursor may be
// slow to be interrupted. The other arguments are those of Relay.
func (s Seq[T]) Cursor(stop *Stop, prompt bool, wait WaitLimit, skip func(T)) Cursor[T] {
	if s.Open != nil && (!prompt || !s.Slow) {
		return s.Open(stop)
	}
	return Relay([]Seq[T]{s}, stop, wait, skip)
}

// Relay returns a cursor over the items of seqs as they come. Each runs on a goroutine of
// its own, since iter.Pull is fatal to a source that locks its thread. An item that was
// pulled and not taken goes to skip, which may be nil.
func Relay[T any](seqs []Seq[T], stop *Stop, wait WaitLimit, skip func(T)) Cursor[T] {
	r := &relay[T]{outer: stop, onSkip: skip, bell: wake.NewBell(), skipping: make(chan struct{}, 1)}
	by, scope := slots.Identify(), new(taskctx.Scope)
	r.agent.InitSource(nil, by)
	r.wait.Begin(by, nil, &r.agent)
	if stop != nil {
		scope, r.pool = stop.scope, stop.pool
	}
	for _, s := range seqs {
		f := &feeder[T]{relay: r, seq: s, turn: wake.NewBell()}
		f.patience.Init(wait, f)
		f.stop.Init(scope, r.pool, &f.patience)
		f.listener = f.stop.Follow(stop)
		r.feeders = append(r.feeders, f)
	}
	r.listener = stop.Listen(r.wake)
	return r
}

// A relay hands the items of its feeders to one reader.
//
// Invariants:
//   - A feeder has at most one item in the queue before its stop, and pulls the next only
//     once the reader has taken that one and come back for more.
//   - live counts the feeders that have neither returned nor been given up on.
//   - Once closed is set, a feeder deals with its own late item or panic.
type relay[T any] struct {
	outer    *Stop
	pool     *slots.Pool
	listener *Listener
	agent    slots.Agent
	onSkip   func(T)
	skipping chan struct{} // held during a call of onSkip

	// These are the reader's.
	feeders []*feeder[T]
	started bool
	last    *feeder[T]
	wait    slots.Wait
	bell    wake.Bell

	mu     sync.Mutex
	queue  fifo.Queue[handoff[T]]
	live   int
	crash  *crash
	closed bool
}

type handoff[T any] struct {
	value   T
	err     error
	from    *feeder[T]
	release func() // set with err
}

// A crash is a panic or a runtime.Goexit on its way from a feeder to the reader.
type crash struct {
	value   any // nil for an exit
	stack   []byte
	handled bool // by a pool, and value is its error
}

func (c *crash) raise() {
	if c.value == nil {
		runtime.Goexit()
	}
	panic(c.value)
}

// log keeps a crash that nobody is left to raise from being lost. c may be nil.
func (c *crash) log() {
	if c != nil && !c.handled {
		slog.Error("claypoole: panic in a source", "value", c.value, "stack", string(c.stack))
	}
}

func (r *relay[T]) wake() {
	r.wait.Wake()
	r.bell.Ring()
}

// sleep releases the lock meanwhile, and reports false if it was interrupted.
func (r *relay[T]) sleep(interrupt <-chan struct{}) bool {
	r.wait.Arm()
	r.mu.Unlock()
	r.wait.Lend()
	rung := r.bell.Await(interrupt)
	r.wait.Resume(false, nil)
	r.mu.Lock()
	return rung
}

func (r *relay[T]) start() {
	r.started, r.live = true, len(r.feeders)
	for _, f := range r.feeders {
		(&Frame{Stop: &f.stop, By: &r.agent, Body: f.run}).Go()
	}
}

func (r *relay[T]) Next(interrupt <-chan struct{}) (v T, _ Status, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.started {
		r.start()
	} else if r.last != nil {
		r.last.turn.Ring()
		r.last = nil
	}
	for !r.outer.Fired() {
		switch c := r.crash; {
		case r.queue.Len() > 0:
			h := r.queue.Pop()
			r.last = h.from
			if h.err != nil {
				h.release()
			}
			return h.value, Item, h.err
		case c != nil:
			r.crash = nil
			c.raise()
		case r.live == 0:
			return v, End, nil
		case !r.sleep(interrupt):
			return v, Interrupted, nil
		}
	}
	return v, End, nil
}

func (r *relay[T]) Close(unwinding bool) {
	for _, f := range r.feeders {
		f.stop.Fire(r.outer.Cause())
		r.outer.Blame(f.stop.Blamed())
		f.listener.Close()
	}
	r.listener.Close()
	r.mu.Lock()
	if !r.started {
		r.start() // so that the stop reaches the eager stages among them
	}
	for r.live > 0 {
		r.sleep(nil)
	}
	r.closed = true
	r.mu.Unlock()
	r.wait.End()

	r.skipQueue()
	if r.crash != nil && !unwinding {
		r.crash.raise()
	}
	r.crash.log()
}

// skipQueue goes on past a call that does not return.
func (r *relay[T]) skipQueue() {
	defer func() {
		if r.queue.Len() > 0 {
			r.skipQueue()
		}
	}()
	for r.queue.Len() > 0 {
		r.skip(r.queue.Pop())
	}
}

func (r *relay[T]) skip(h handoff[T]) {
	if h.err != nil {
		h.release()
	} else if r.onSkip != nil {
		r.skipping <- struct{}{}
		defer func() { <-r.skipping }()
		r.onSkip(h.value)
	}
}

// A feeder is the loop over one of a relay's sequences.
type feeder[T any] struct {
	relay    *relay[T]
	seq      Seq[T]
	stop     Stop
	patience Patience
	listener *Listener
	turn     wake.Bell
	gone     bool // guarded by the relay's lock
}

func (f *feeder[T]) run() {
	returned := false
	defer func() {
		switch pool := f.relay.pool; {
		case returned:
			f.leave(nil)
		case pool != nil:
			pool.Catch(recover(), func(err error) { f.leave(&crash{value: err, handled: true}) })
		default:
			f.leave(&crash{value: recover(), stack: debug.Stack()})
		}
	}()
	defer f.stop.Listen(f.turn.Ring).Close()
	f.seq.Run(&f.stop, func(v T, err error) bool {
		f.hand(v, err)
		if !f.stop.Fired() {
			<-f.turn
		}
		return !f.stop.Fired()
	}, func(v T) { f.hand(v, nil) })
	returned = true
}

func (f *feeder[T]) hand(v T, err error) {
	r, h := f.relay, handoff[T]{value: v, err: err, from: f}
	if err != nil {
		h.release = r.outer.Hold(err)
	}
	r.mu.Lock()
	late := r.closed
	if !late {
		r.queue.Push(h)
	}
	r.mu.Unlock()
	if late {
		r.skip(h)
	} else {
		r.wake()
	}
}

// GiveUp implements Waiter.
func (f *feeder[T]) GiveUp() { f.leave(nil) }

// leave records that the feeder has returned or crashed, or is given up on.
func (f *feeder[T]) leave(c *crash) {
	r := f.relay
	r.mu.Lock()
	if !f.gone {
		f.gone = true
		r.live--
	}
	if !r.closed && r.crash == nil {
		r.crash, c = c, nil
	}
	r.mu.Unlock()
	c.log()
	r.wake()
}
