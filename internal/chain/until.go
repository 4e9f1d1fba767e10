package chain

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/taskctx"
)

// Until returns s, stopped by the end of ctx and followed by its cause.
func (s Seq[T]) Until(ctx context.Context) Seq[T] {
	return Seq[T]{Traits: s.Traits, Loop: func(outer *Stop, yield func(T, error) bool, skip func(T)) {
		here := Here()
		scope, stop := new(taskctx.Scope), &Stop{around: here.Stop}
		scope.Init(ctx)
		stop.InitWithin(scope, outer)
		watch := scope.Watch(func() { stop.Fire(scope.Cause()) })
		watch.Start()
		defer watch.Stop()
		defer stop.Follow(outer).Close()

		frame := &Frame{Stop: stop, Works: here.Works}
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
	wanted := true
	s.Run(stop, func(v T, err error) bool {
		wanted = yield(v, err)
		return wanted && !stop.Fired()
	}, func(v T) {
		if wanted {
			wanted = yield(v, nil)
		} else if skip != nil {
			skip(v)
		}
	})
	if wanted && stop.Fired() {
		var zero T
		yield(zero, fault.Both(stop.Cause(), stop.Blamed()))
	}
}
