package iter

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
)

// Range gives 0 to n-1.
func Range(n int) iter.Seq[int] { return chain.Plain(counting(int64(n))) }

// Count gives 0, 1, 2 and so on, without end.
func Count() iter.Seq[int] { return chain.Plain(counting(math.MaxInt64)) }

func counting(end int64) chain.Seq[int] {
	return chain.Seq[int]{
		Loop: func(stop *chain.Stop, yield func(int, error) bool, _ func(int)) {
			for i := range end {
				if stop.Fired() || !yield(int(i), nil) {
					return
				}
			}
		},
		Open: func(stop *chain.Stop) chain.Cursor[int] { return &counter{end: end, stop: stop} },
	}
}

type counter struct {
	next, end int64
	stop      *chain.Stop
}

func (c *counter) Next(<-chan struct{}) (int, chain.Status, error) {
	if c.next >= c.end || c.stop.Fired() {
		return 0, chain.End, nil
	}
	c.next++
	return int(c.next - 1), chain.Item, nil
}

func (*counter) Close(bool) {}

// FromChan gives the values of ch until it is closed. When a stage that ranges over
// it stops, it ends at once and takes nothing more from ch.
func FromChan[T any](ch <-chan T) iter.Seq[T] {
	fault.NotNil("the source channel ch", ch == nil)
	return chain.Plain(chain.Seq[T]{Open: func(stop *chain.Stop) chain.Cursor[T] {
		return &receiver[T]{ch: ch, stop: stop, stopped: stop.Done()}
	}})
}

type receiver[T any] struct {
	ch      <-chan T
	stop    *chain.Stop
	stopped <-chan struct{}
}

func (r *receiver[T]) Next(interrupt <-chan struct{}) (v T, _ chain.Status, _ error) {
	if r.stop.Fired() {
		return v, chain.End, nil
	}
	ok := false
	select {
	case v, ok = <-r.ch: // a third of the cost of the select below
	default:
		select {
		case v, ok = <-r.ch:
		case <-r.stopped:
		case <-interrupt:
			return v, chain.Interrupted, nil
		}
	}
	if !ok {
		return v, chain.End, nil
	}
	return v, chain.Item, nil
}

func (*receiver[T]) Close(bool) {}

// Generate makes a source of a function that can be cancelled and can fail, such as a loop
// over a queue or a database cursor. f calls yield with each item, and returns once yield
// has returned false. Its error is the sequence's last item.
//
// f's context ends when the loop is left or the stage that reads it stops, and has that
// stage's values and deadline. So a stop does not have to wait for a blocked call.
func Generate[T any](f func(ctx context.Context, yield func(T) bool) error) iter.Seq2[T, error] {
	fault.NotNil("the function f", f == nil)
	return chain.Fallible(chain.Seq[T]{Loop: func(stop *chain.Stop, yield func(T, error) bool, skip func(T)) {
		if stop.Fired() {
			return
		}
		ctx, cancel := context.WithCancelCause(stop.Context())
		defer cancel(nil)
		defer stop.Listen(func() { cancel(stop.Cause()) }).Close()

		wanted := true
		stop.Enter()
		defer stop.Leave()
		err := f(ctx, func(v T) bool {
			stop.Leave()
			if wanted {
				wanted = yield(v, nil) && !stop.Fired()
			} else if skip != nil {
				skip(v)
			}
			if wanted {
				stop.Enter()
			} else {
				cancel(stop.Cause())
			}
			return wanted
		})
		stop.Leave()
		switch {
		case err == nil:
		case stop.Fired():
			if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
				stop.Blame(err)
			}
		case wanted:
			var zero T
			yield(zero, err)
		}
	}})
}
