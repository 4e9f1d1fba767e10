package option

import (
	"context"

	"github.com/claypoole/claypoole/internal/slots"
)

// A Policy is what ContinueOnError and OnError make of a task's error. Stages and
// slice forms share it.
type Policy[T any] struct {
	wrap    func(index int, err error) error
	onError func(item T, index int, err error) error
	turn    chan struct{} // held during a call of onError; a mutex would stall a fake clock
}

// PolicyOf returns the policy of a call over items of type T.
func PolicyOf[T any](s *Set) Policy[T] {
	p := Policy[T]{wrap: s.WrapError, onError: Func[func(T, int, error) error](OnError, s.OnError)}
	if p.onError != nil {
		p.turn = make(chan struct{}, 1)
	}
	return p
}

// GoesOn reports whether the work outlives a task's error.
func (p *Policy[T]) GoesOn() bool { return p.wrap != nil }

// Hides reports whether an item may have no result.
func (p *Policy[T]) Hides() bool { return p.onError != nil }

// Apply returns the error to report for an item whose task, with the context ctx,
// returned err. It returns nil if the item has been dealt with.
func (p *Policy[T]) Apply(ctx context.Context, item T, index int, err error) error {
	if p.onError != nil {
		p.turn <- struct{}{}
		defer func() { <-p.turn }()
		if ctx.Err() == nil {
			// Tasks wait for their turn in their slots, so one that was given up might never come back.
			slots.WithoutParking(func() { err = p.onError(item, index, err) })
		}
	}
	if err == nil || p.wrap == nil {
		return err
	}
	return p.wrap(index, err)
}
