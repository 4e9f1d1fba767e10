package stage

import (
	"runtime"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/taskctx"
	"github.com/claypoole/claypoole/internal/wake"
)

const (
	trackSize   = 256
	trackPlaces = trackSize / 2 // for unfinished items, whatever the buffer
	maxCellSize = 1024          // in bytes, since all the cells are made at once
	closed      = -1
)

// A track is a ring on which the driver and a few workers pass items without a lock (sprint.go).
type track[T, R any] struct {
	cursors
	cells *[trackSize]cell[T, R]

	// The stage's lock guards these.
	booked   int64 // the results before this one have left the track
	counted  int64 // finished, as far as the stage knows
	members  int
	running  []started[T] // at the closing, and not back yet
	gathered []int64      // done, and about to be collected
}

type cell[T, R any] struct {
	input  T
	output R
	ctx    *taskctx.Context
	cost   int64
	order  int64 // about how many tasks finished before this one
	mark   mark
}

func newTrack[T, R any]() *track[T, R] {
	t := &track[T, R]{cells: new([trackSize]cell[T, R])}
	t.forDriver.Init()
	t.forWorker.Init()
	return t
}

func place(index int64) int { return int(index & (trackSize - 1)) }

func (t *track[T, R]) at(index int64) *cell[T, R] { return &t.cells[place(index)] }

// cursors say whose turn it is with each cell of a track.
//
// The driver publishes an item by moving tail, a worker claims one by moving head, and the worker
// then marks its cell as done. The closer swaps tail, head and the mark of each claimed cell. So each
// of those steps either comes first and is seen by the closer, or fails and is taken under the
// stage's lock instead.
//
// Invariants, while the track is open:
//   - booked <= head <= tail <= limit <= booked + trackSize.
//   - The driver awaits its chime only while it has no place, and a worker rings that before it idles.
//   - A worker idles only while all items are claimed, and the driver rings after each new one.
type cursors struct {
	crew int   // the workers that the track takes
	low  int64 // before a claim that leaves no more items than this, a crew of several wakes the driver
	_    [64]byte

	// Only the driver writes these, until the closing.
	tail     atomic.Int64
	next     int64 // tail, also when that is closed
	limit    int64 // the driver may pull up to here without the stage's lock
	until    int64 // and up to here without a look at the places
	places   atomic.Int64
	contexts []taskctx.Context // for the next items
	_        [64]byte

	head     atomic.Int64
	finished atomic.Int64 // counts on from the first index
	sample   atomic.Int64 // the time of a recent task, until it is booked
	watched  atomic.Bool  // somebody sleeps who needs a booking; written under the lock

	forDriver, forWorker wake.Chime
	_                    [64]byte
}

// open needs the stage's lock, and a track that has no member.
func (c *cursors) open(first int64) {
	c.next, c.limit, c.until = first, first+1, first
	c.tail.Store(first)
	c.head.Store(first)
	c.finished.Store(first)
}

// close needs the stage's lock. It returns the first index that is not claimed, and the first that
// is not published.
func (c *cursors) close() (head, tail int64) {
	tail = c.tail.Swap(closed)
	jitter.Step()
	head = c.head.Swap(closed)
	c.forWorker.Ring()
	c.forDriver.Ring()
	return head, tail
}

// isDrained reports whether no task is waiting or running.
func (c *cursors) isDrained() bool { return c.finished.Load() >= c.tail.Load() }

func (c *cursors) isClosed() bool { return c.tail.Load() == closed }

// advance publishes the next cell, unless the track is closed. The driver must then ring for a worker.
func (c *cursors) advance() bool {
	jitter.Step()
	if !c.tail.CompareAndSwap(c.next, c.next+1) {
		c.limit = c.next
		return false
	}
	c.next++
	jitter.Step()
	return true
}

func (c *cursors) hasPlace(tail int64) bool { return tail-c.finished.Load() < c.places.Load() }

// awaitPlace reports whether the driver may pull, once the buffer is no longer a reason why not.
func (c *cursors) awaitPlace() bool {
	for !c.isClosed() {
		if places := c.places.Load() - (c.next - c.finished.Load()); places > 0 {
			c.until = c.next + min(places, c.limit-c.next)
			return c.next < c.until
		}
		jitter.Step()
		c.forDriver.Await()
	}
	return false
}

// peek returns the index of the next item, and how many are waiting.
func (c *cursors) peek() (index, waiting int64) {
	index = c.head.Load()
	jitter.Step()
	if index == closed {
		return 0, 0
	}
	return index, c.tail.Load() - index
}

// claim reports whether the item that peek has returned was still there.
func (c *cursors) claim(index int64) bool {
	jitter.Step()
	return c.head.CompareAndSwap(index, index+1)
}

// share precedes a claim in a crew of several, and keeps the others at work. It reports whether it has yielded.
func (c *cursors) share(index, waiting int64) bool {
	rang := waiting > 1 && c.forWorker.Ring()
	if waiting-1 <= c.low && c.hasPlace(index+waiting) && c.forDriver.Ring() || rang {
		runtime.Gosched() // whoever is woken is put behind this goroutine, where an idle core is slow to find it
		return true
	}
	return false
}

// finish marks a cell as done, unless the closer has come first.
func (c *cursors) finish(m *mark, index int64) bool {
	jitter.Step()
	if m.Swap(done(index)) == seized(index) {
		return false
	}
	jitter.Step()
	c.finished.Add(1)
	return true
}

// A mark says that the item of its cell, or an earlier one, is done or has been seized by a holder of the lock.
// That one has either collected its result, or will take that from its worker.
type mark = atomic.Int64

func done(index int64) int64   { return index + 1 }
func seized(index int64) int64 { return -done(index) }

func take[V any](p *V) (v V) {
	v, *p = *p, v
	return v
}
