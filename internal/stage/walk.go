package stage

import (
	"context"
	"sync"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/wake"
)

// Walk makes c a map of f over its source and all that the tasks add.
func Walk[T, R any](c *Call[T, R], f func(context.Context, T, func(T)) (R, error)) {
	w := &walk[T]{seeds: c.Source, serial: c.Pool.Serial(), bell: wake.NewBell()}
	add := w.add
	c.Fallible = func(ctx context.Context, v T) (R, error) {
		defer w.taskReturned()
		return f(ctx, v, add)
	}
	c.Source, c.walk = chain.Seq[T]{Loop: w.run, Traits: c.Source.Traits}, w
}

// A walk is a source that the stage's own tasks add to.
//
// Invariants:
//   - open counts the items that were given to the stage, and whose tasks have not returned.
//     While it is 0 nothing can be added.
//   - Once skip is set the source has returned, and what is added goes there.
type walk[T any] struct {
	seeds      chain.Seq[T]
	serial     bool
	seedsEnded func()    // may be nil
	bell       wake.Bell // rung when an item is added, or none is open

	mu    sync.Mutex
	added fifo.Queue[T]
	open  int
	skip  func(T)
}

func (w *walk[T]) add(v T) {
	w.mu.Lock()
	skip := w.skip
	if skip == nil {
		w.added.Push(v)
		w.bell.Ring()
	}
	w.mu.Unlock()
	if skip != nil {
		skip(v)
	}
}

func (w *walk[T]) taskReturned() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open--
	if w.open == 0 {
		w.bell.Ring()
	}
}

func (w *walk[T]) run(stop *chain.Stop, yield func(T, error) bool, skip func(T)) {
	defer w.end(skip)
	giveSeed := func(v T, err error) bool {
		if err == nil {
			w.mu.Lock()
			w.open++
			w.mu.Unlock()
		}
		return yield(v, err)
	}
	if w.serial {
		w.seeds.Run(stop, func(v T, err error) bool { return giveSeed(v, err) && w.giveTheRest(stop, yield) }, skip)
		return
	}

	// Seeds and added items take turns, and neither waits for the other.
	defer stop.Listen(w.bell.Ring).Close()
	seeds, wanted := w.seeds.Cursor(stop, true, chain.WaitLimitOf(new(option.Set), stop), skip), true
	chain.Use(seeds, func() {
		for wanted {
			v, status, err := seeds.Next(w.bell)
			if status == chain.End {
				return
			}
			wanted = status == chain.Interrupted || giveSeed(v, err)
			if wanted {
				if v, ok, _ := w.takeAdded(); ok {
					wanted = yield(v, nil)
				}
			}
		}
	})
	if w.seedsEnded != nil {
		w.seedsEnded()
	}
	if wanted {
		w.giveTheRest(stop, yield)
	}
}

// takeAdded returns the first added item, or else reports whether more may come.
func (w *walk[T]) takeAdded() (v T, ok, more bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.added.Len() == 0 {
		return v, false, w.open > 0
	}
	w.open++
	if w.added.Len() > 1 {
		w.bell.Ring()
	}
	return w.added.Pop(), true, true
}

// giveTheRest gives added items until none is left or can come. It reports false if it was stopped.
func (w *walk[T]) giveTheRest(stop *chain.Stop, yield func(T, error) bool) bool {
	for !stop.Fired() {
		switch v, ok, more := w.takeAdded(); {
		case !more:
			return true
		case !ok:
			<-w.bell
		case !yield(v, nil):
			return false
		}
	}
	return false
}

func (w *walk[T]) end(skip func(T)) {
	w.mu.Lock()
	left := w.added
	w.added, w.skip = fifo.Queue[T]{}, skip
	w.mu.Unlock()
	for left.Len() > 0 {
		skip(left.Pop())
	}
}
