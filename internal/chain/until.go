package chain

import (
	"context"
	"sync"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/fifo"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// Until returns s, stopped by the end of ctx and followed by its cause.
func (s Seq[T]) Until(ctx context.Context) Seq[T] {
	return Seq[T]{Traits: s.Traits, Loop: func(outer *Stop, yield func(T, error) bool, skip func(T)) {
		here := Here()
		scope, stop := new(taskctx.Scope), &Stop{around: here.Stop}
		scope.Init(ctx)
		stop.InitWithin(scope, nil, outer)
		watch := scope.Watch(func() { stop.Fire(scope.Cause()) })
		watch.Start()
		defer watch.Stop()
		defer stop.Follow(outer).Close()

		frame := &Frame{Stop: stop, By: here.By}
		frame.Body = func() {
			s.runToCause(stop, func(v T, err error) bool {
				if err != nil && outer.Fired() {
					return false
				}
				frame.Stop = here.Stop
				defer func() { frame.Stop = stop }()
				return yield(v, err)
			}, skip)
		}
		frame.Run()
	}}
}

// Follow makes s fire when outer does, and passes its blame on.
func (s *Stop) Follow(outer *Stop) *Listener {
	if outer.Fired() {
		s.Fire(outer.Cause())
	}
	return outer.Listen(func() {
		s.Fire(outer.Cause())
		outer.Blame(s.Blamed())
	})
}

// runToCause is Run for a reader that does not own the stop. It is given what s holds when
// the stop fires, and then the cause.
func (s Seq[T]) runToCause(stop *Stop, yield func(T, error) bool, skip func(T)) {
	held := &leftovers[T]{skip: skip}
	defer held.skipAll()
	wanted := true
	s.Run(stop, func(v T, err error) bool {
		wanted = yield(v, err)
		return wanted && !stop.Fired()
	}, held.add)
	held.close()
	for wanted && held.items.Len() > 0 {
		wanted = yield(held.items.Pop(), nil)
	}
	if wanted && stop.Fired() {
		var zero T
		yield(zero, fault.Both(stop.Cause(), stop.Blamed()))
	}
}

// leftovers gathers the items that a loop skips, since they cannot be yielded from there.
// Once it is closed, the items belong to the loop's goroutine, and later ones go to skip.
type leftovers[T any] struct {
	skip func(T) // may be nil

	mu     sync.Mutex
	closed bool
	items  fifo.Queue[T]
}

func (l *leftovers[T]) add(v T) {
	l.mu.Lock()
	late := l.closed
	if !late {
		l.items.Push(v)
	}
	l.mu.Unlock()
	if late && l.skip != nil {
		l.skip(v)
	}
}

func (l *leftovers[T]) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

func (l *leftovers[T]) skipAll() {
	l.close()
	for l.skip != nil && l.items.Len() > 0 {
		l.skip(l.items.Pop())
	}
}
