// Package chain is the inner form of every sequence that the library returns, through which a
// stop travels up a chain.
//
// An iter.Seq can be stopped only when it next yields. So a stage or a piece of glue asks
// whether its source is one of the library's own (From), and if so takes the inner form
// out and passes it a Stop. Anything else is a user's iterator, which is only ever told to
// stop by its yield.
package chain

import (
	"iter"

	"github.com/claypoole/claypoole/internal/taskctx"
)

// A Seq is the inner form of a sequence. One of its functions is set, or Loop and Open.
type Seq[T any] struct {
	// Loop is the sequence's Run.
	Loop func(stop *Stop, yield func(T, error) bool, skip func(T))
	// Open begins a loop that needs no goroutine to be pulled from.
	Open func(stop *Stop) Cursor[T]
	// Slow says that Open's cursor calls a user's function, so it cannot be interrupted.
	Slow bool

	// These are a user's iterator.
	Values  iter.Seq[T]
	Results iter.Seq2[T, error]

	Traits
}

// IsUsers reports whether s is a user's iterator, and not one of the library's own.
func (s *Seq[T]) IsUsers() bool { return s.Values != nil || s.Results != nil }

// Run is one loop over s. Errors come in their place, also from a plain map that its pool
// has aborted.
//
// Once stop has fired, the loop takes nothing more, may still yield what it holds, and
// returns with no word of why. If yield refuses an item, those that are held behind it go
// to skip. That may be called during a panic, and for the late item of a stuck source it is
// called from another goroutine after Run has returned. Both stop and skip may be nil.
func (s *Seq[T]) Run(stop *Stop, yield func(T, error) bool, skip func(T)) {
	switch {
	case s.Loop != nil:
		s.Loop(stop, yield, skip)
	case s.Open != nil:
		Drain(s.Open(stop), yield)
	case stop.EnterUnlessFired():
		defer stop.Leave()
		give := func(v T, err error) bool {
			stop.Leave()
			return yield(v, err) && stop.EnterUnlessFired()
		}
		if s.Results != nil {
			s.Results(give)
		} else {
			s.Values(func(v T) bool { return give(v, nil) })
		}
	}
}

// Traits are what glue takes over from the sequence that it holds.
type Traits struct {
	Stages Announcer // may be nil

	hasErrForm bool  // it is an Err form, or holds one
	madeIn     *Stop // of the source in which that was made, if any
}

// An Announcer stands for the stages in a sequence.
type Announcer interface {
	// Announce tells the eager ones that they are being read.
	Announce()
}

// MadeIn records the stop of the source in which an Err form is made, which may be nil.
func (t *Traits) MadeIn(source *Stop) { t.hasErrForm, t.madeIn = true, source }

// Announce implements Announcer.
func (t Traits) Announce() {
	if t.Stages != nil {
		t.Stages.Announce()
	}
}

type several []Traits

func (s several) Announce() {
	for _, t := range s {
		t.Announce()
	}
}

// Joined returns the traits of glue that holds several sequences.
func Joined(held ...Traits) Traits {
	joined := Traits{Stages: several(held)}
	for _, t := range held {
		switch {
		case !t.hasErrForm:
		case !joined.hasErrForm:
			joined.MadeIn(t.madeIn)
		case joined.madeIn != t.madeIn:
			joined.MadeIn(new(Stop)) // a part of it is outside, whichever source reads it
		}
	}
	return joined
}

// Abandon stops the eager stages in a sequence that will not be read, and takes nothing.
func (s Seq[T]) Abandon(cause error) {
	stop := &Stop{scope: new(taskctx.Scope)}
	stop.Fire(cause)
	s.Run(stop, func(T, error) bool { return false }, nil)
}

// A Pair is the item of an iter.Seq2 whose second part is data.
type Pair[A, B any] struct {
	First  A
	Second B
}

// A Status is the outcome of a pull.
type Status uint8

// An error is an item too.
const (
	Item Status = iota
	Interrupted
	End
)

// A Cursor is a loop that is pulled from, by one goroutine.
type Cursor[T any] interface {
	// Next returns the next item. It gives up waiting if it receives from interrupt, which
	// may be nil.
	Next(interrupt <-chan struct{}) (T, Status, error)
	// Close ends the loop, and waits for what it has started. It raises a panic that has
	// not been raised yet, unless the goroutine is unwinding.
	Close(unwinding bool)
}

// Use calls f and closes c, whatever becomes of f.
func Use[T any](c Cursor[T], f func()) {
	unwinding := true
	defer func() { c.Close(unwinding) }()
	f()
	unwinding = false
}

// A Batcher is a Cursor that may have items in hand after Next.
type Batcher[T any] interface {
	// YieldBatch yields some of those, for less than Next would cost. It reports false if yield has.
	YieldBatch(yield func(T, error) bool) bool
}

// Drain yields the items of c, and closes it.
func Drain[T any](c Cursor[T], yield func(T, error) bool) {
	batcher, _ := c.(Batcher[T])
	Use(c, func() {
		for {
			if v, status, err := c.Next(nil); status == End || !yield(v, err) || batcher != nil && !batcher.YieldBatch(yield) {
				return
			}
		}
	})
}
