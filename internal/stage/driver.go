package stage

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/sched"
)

// An upstream is one of this library's loops, run by a driver within its source.
type upstream interface {
	// interrupt ends the loop. It must not block, or take a pool's lock.
	interrupt(cause error)
	// outwait blocks until none of the interrupted loop's work is running, and
	// reports whether the driver was in the library's hands at the time.
	outwait() (inside bool)
}

// A driver is the goroutine that ranges over a stage's source, and the means to
// stop it wherever it is:
//
//   - Asleep in yield, it is woken, and yield returns false.
//   - In a loop over an earlier stage or a channel, however deep in the user's
//     wrappers, that loop is interrupted. Each such loop finds the driver that it
//     runs on through sched.Identify, and joins it.
//   - In the user's own code it cannot be reached, and is given up on after a time.
//
// Once the source has been told of the stop, what it does is clean-up: it is waited
// for without limit, and loops that it begins are left alone.
//
// The fields are guarded by the pool's lock, unless marked.
type driver struct {
	// Only the driver's goroutine touches these.
	cell      *cell // for the next item
	away      bool  // in code that is not the source's, and answers for its own panics
	unwinding bool

	asleep  bool // and not yet woken
	inside  bool // in sleep
	started bool
	told    bool // the source knows of the stop
	gone    bool // returned, or given up on

	halt  atomic.Bool // set under the lock, after cause
	cause error

	alarm     sync.Cond
	upstreams []upstream
	clock     *time.Timer

	// Set before the driver starts.
	stage *stage
	pool  *sched.Pool
	agent sched.Agent
}

// driverOf returns the driver that c is, or nil.
func driverOf(c sched.Caller) *driver {
	d, _ := c.Driver().(*driver)
	return d
}

// Away implements sched.Driver.
func (d *driver) Away() bool { return d.away }

// RunMarked implements sched.Driver.
func (d *driver) RunMarked() {
	returned := false
	defer func() {
		if returned || d.away {
			d.end(nil)
		} else if r := recover(); d.unwinding && (r == nil || r == errUnwind) { //nolint:errorlint // never wrapped
			d.end(nil)
		} else {
			d.pool.OnPanic().Catch(r, d.end)
		}
	}()
	d.stage.items.pull()
	returned = true
}

// end takes the lock.
func (d *driver) end(p *fault.PanicError) {
	d.pool.Lock()
	defer d.pool.Unlock()
	d.tell()
	d.stop(errLeft) // so that a yield that outlives the source is refused
	d.gone = true
	d.agent.Discharge()
	d.stage.sourceEnded(p)
}

// stopped reports whether the driver is to pull no more. It needs no lock.
func (d *driver) stopped() bool { return d.halt.Load() }

func (d *driver) sleep() {
	d.asleep, d.inside = true, true
	d.pool.HandOff()
	d.pool.Sleep(&d.alarm)
	d.inside = false
}

func (d *driver) wake() {
	d.asleep = false
	d.pool.WakeDriver(&d.alarm)
}

// answer returns what yield tells the source.
func (d *driver) answer() bool {
	if d.stopped() {
		d.tell()
		return false
	}
	return true
}

func (d *driver) tell() {
	d.told = true
	d.stopClock()
}

func (d *driver) stop(cause error) {
	if d.stopped() {
		return
	}
	d.cause = cause
	d.halt.Store(true)
	d.stage.unusual = true
	for _, u := range d.upstreams {
		u.interrupt(cause)
	}
	if d.asleep {
		d.wake()
	} else if !d.inside {
		d.startClock()
	}
}

// join lets the stop reach u, and reports whether it will. The caller must then
// check for a stop that came earlier. It takes the lock; d may be nil.
func (d *driver) join(u upstream) bool {
	if d == nil {
		return false
	}
	d.pool.Lock()
	defer d.pool.Unlock()
	if !d.told {
		d.upstreams = append(d.upstreams, u)
	}
	return !d.told
}

// part undoes join. It takes the lock; d may be nil.
func (d *driver) part(u upstream) {
	if d == nil {
		return
	}
	d.pool.Lock()
	defer d.pool.Unlock()
	d.upstreams = slices.DeleteFunc(d.upstreams, func(x upstream) bool { return x == u })
	if d.stopped() {
		d.startClock() // the source is not to blame for the time spent in u
	}
}

var errUnwind = errors.New("claypoole: the stage that reads this source has stopped")

// unwind leaves the source from within an interrupted loop that has no way to give
// an error. Returning would look to a wrapper like a clean end. Goexit runs its
// deferred calls and cannot be recovered by mistake; but a serial stage runs on
// the user's goroutine, so it must panic. It takes the lock.
func (d *driver) unwind() {
	d.tellNow()
	d.unwinding = true
	if d.pool.Serial() {
		panic(errUnwind)
	}
	runtime.Goexit()
}

// IfUnwinding is for glue that holds items when a stop takes the driver out of it.
// Deferred, it calls flush in that case only. As flush passes the items on, it is
// not clean-up: loops that it begins are interrupted, and it can be given up on.
func IfUnwinding(flush func()) {
	d := driverOf(sched.Identify())
	if d == nil || !d.unwinding {
		return
	}
	d.pool.Lock()
	d.told = false
	d.startClock()
	d.pool.Unlock()
	defer d.tellNow()
	flush()
}

// tellNow is tell, and takes the lock.
func (d *driver) tellNow() {
	d.pool.Lock()
	defer d.pool.Unlock()
	d.tell()
}
