package stage

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/jitter"
	"github.com/claypoole/claypoole/internal/slots"
	"github.com/claypoole/claypoole/internal/taskctx"
	"github.com/claypoole/claypoole/internal/wake"
)

// A stage is one run of a plan.
//
// Invariants, whenever the lock is free and no sprint (sprint.go) is on:
//   - Each pulled item is waiting, in the gate, running or finished. unfinished counts the
//     first three.
//   - In an ordered stage, results has a place for each item from firstResult up to pulled
//     or the cutoff. In an unordered one it has the finished items that are wanted.
//   - No item at or past the cutoff is waiting, and the context of each that runs has been
//     cancelled or is about to be.
//   - While an item can start, the stage is asking for a slot, unless its tasks are so short
//     that it has enough workers (pace.go).
//   - Nobody sleeps who can go on, except that the driver lets free places gather while items
//     are waiting.
//   - The reader reports its progress without the lock, and then looks at starved. Whoever
//     leaves the driver asleep for lack of that progress sets starved, and then looks at the
//     progress again. So one of them sees the other. While tasks are tiny that is left to the
//     reader's next turn of the lock, or to the pace's timer.
type stage[T, R any] struct {
	// The lock comes first, in one cache line with what a worker changes for each task.
	mu         sync.Mutex
	queued     atomic.Int32 // goroutines that wait for it
	driver     driverState
	awaits     readerState
	readerAway bool // for lack of results: asleep, or waiting for a core
	asking     bool // for a slot, and no worker has come since
	unfinished int64
	waiting    fifo.Queue[item[T]]

	pulled      int64        // counts errors of the source too
	counts      slots.Counts // without the successes
	results     fifo.Queue[result[R]]
	firstResult int64

	parked   int64        // unfinished items that wait for their key or have given up their slot
	serving  int          // workers whose task is not parked
	sprint   *track[T, R] // nil unless one is on
	seats    seats
	contexts taskctx.Slab

	bell wake.Bell // the driver's
	window
	pace pace
	ending[R]
	hooks hooks
	unreadState

	gate   *gate[T]
	budget *budget
	fences fences
	gauges *gauges
	tally  *fault.Tally // of a stage of Effects

	// The rest is read without the lock.
	halted  atomic.Bool // written under it
	starved atomic.Bool
	plan[T, R]
	scope      *taskctx.Scope // an allocation of its own, since contexts outlive the stage
	job        slots.Stream
	agent      slots.Agent
	sourceStop chain.Stop
	patience   chain.Patience
	frame      chain.Frame
	track      *track[T, R] // the driver's own: that of the latest sprint
	reader     reader[T, R]
	progress   atomic.Int64 // results that the reader has reported as delivered, or in a lazy stage as handled
}

// An item is a pulled input.
type item[T any] struct {
	value    T
	index    int64
	cost     int64
	priority int
	lane     *lane[T]
}

// A result is what became of an item.
type result[R any] struct {
	value   R
	err     error
	ctx     *taskctx.Context // its task's
	cost    int64
	charged bool // to a budget, which an error of the source is not
	state   resultState
}

type resultState uint8

const (
	pending  resultState = iota
	ready                // for the loop
	hidden               // OnError has dealt with it, and the reader passes over it
	panicked             // err stands for a panic
)

const noCutoff = math.MaxInt64

// init prepares the stage for the goroutine at here, and opens its job. A lazy stage gives
// the stop of its loop.
func (s *stage[T, R]) init(here chain.Frame, loopStop *chain.Stop) {
	s.scope, s.cutoff = taskctx.NewScope(s.Pool.Labelled(s.Context)), noCutoff
	if s.Pool.Serial() {
		s.agent.InitSerial(s.Pool, here.By)
		s.sourceStop.InitWithin(s.scope, s.Pool, loopStop)
	} else {
		s.agent.InitSource(s.Pool, here.By)
		s.patience.Init(s.sourceWait, s)
		s.sourceStop.Init(s.scope, s.Pool, &s.patience)
	}
	s.frame = chain.Frame{Stop: &s.sourceStop, By: &s.agent}
	s.buffer = s.bufferSize()
	s.gate, s.budget = newGate(&s.plan), newBudget(s.costLimit, s.cost != nil)
	s.job.Init(s.Pool, s.Priority, s.scope, s, &s.agent)
	s.connectMeter()

	s.Source.Announce()
	if loopStop.Fired() {
		s.Abort(loopStop.Cause())
	} else if err := s.job.Open(here.By); err != nil {
		s.Abort(err) // the driver still runs, to take the stop to the stages before this one
	}
}

// begin starts the stage.
func (s *stage[T, R]) begin(here chain.Frame, loopStop *chain.Stop) {
	s.init(here, loopStop)
	if s.Pool.Serial() {
		s.runSerially(nil)
		return
	}
	s.waiting.Reserve() // here, so that the driver's stack need not grow for it
	if s.Form != Effects {
		s.results.Reserve()
	}
	s.frame.Body = s.drive
	s.frame.Go()
}

// lock takes the lock, and ends a sprint, so that the caller need not know of one.
func (s *stage[T, R]) lock() {
	s.lockOnly()
	s.endSprint()
}

// lockAndBook is lock for the steps that a sprint can outlast.
func (s *stage[T, R]) lockAndBook() {
	s.lockOnly()
	if s.sprint != nil {
		s.book()
	}
}

func (s *stage[T, R]) lockOnly() {
	if !s.mu.TryLock() {
		s.queued.Add(1)
		s.mu.Lock()
		s.queued.Add(-1)
	}
}

// unlock restores the invariants, and releases the lock. It reports whether it woke the driver.
//
// After a cut it also cancels contexts and stops the source, releasing the lock meanwhile. Code
// that has changed nothing may call s.mu.Unlock instead, since the end of a sprint brings its
// workers to the lock, and the pace's timer comes anyway.
func (s *stage[T, R]) unlock() (wokeDriver bool) {
	if s.sprint != nil {
		s.reviewSprint()
	}
	if s.untidy || s.driver == gone && s.unfinished == 0 {
		s.tidy()
	}
	wakeReader, ask := s.awaits != nothing && s.readerMayGo(), false
	if wakeReader {
		s.awaits = nothing
		if s.reader.wait.Lends() && s.driver == gone && s.unfinished == 0 {
			s.job.Spend()
		}
	}
	wokeDriver = s.driver == asleep && s.driverMayGo()
	if wokeDriver {
		s.driver = pulling
	}
	if s.sprint != nil {
		s.lowerWatch()
	}
	if !s.isStaffed() {
		ask = s.startable() > 0 || s.isWaitingOnTrack()
		s.asking = ask
	}
	if s.gate != nil && s.asking {
		ask = s.gate.rerank(&s.job, &s.waiting) || ask
	}
	if s.gauges != nil {
		s.gauges.watch.Switch(s.bottleneck())
	}
	sprinting := s.sprint != nil
	s.mu.Unlock()
	jitter.Step()

	if wakeReader {
		s.reader.wake()
	}
	jitter.Step()
	if ask && s.job.Ask() && (sprinting || s.gauges != nil) {
		s.noteInLine()
	}
	if wokeDriver {
		s.bell.Ring()
	}
	return wokeDriver
}

// noteInLine follows a request that has found no slot free, if a sprint or a meter must know. It is
// called without the lock.
func (s *stage[T, R]) noteInLine() {
	s.lockAndBook()
	defer s.unlock()
	if s.asking {
		s.yieldToCrowd()
	}
	if s.gauges != nil {
		s.gauges.inLine = s.asking
	}
}

// review wakes whoever can go on.
func (s *stage[T, R]) review() {
	s.lockAndBook()
	s.unlock()
}

// startable returns the number of items that need only a worker.
func (s *stage[T, R]) startable() int {
	if s.gate != nil {
		return s.waiting.Len() + len(s.gate.passed)
	}
	return s.waiting.Len()
}

// Counts implements slots.StreamWork.
func (s *stage[T, R]) Counts() slots.Counts {
	s.lock()
	defer s.mu.Unlock()
	return s.allCounts()
}

func (s *stage[T, R]) allCounts() slots.Counts { return s.counts.WithSuccesses(s.unfinished) }
