package claypoole

import (
	"context"
	"time"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/slots"
)

// Blocking gives the calling task's slot back to the pool while wait runs, so that a
// back-off or a rate limit idles no slot. It then waits for a slot, ahead of the tasks that
// have not started, and returns wait's error. Once ctx has ended it goes on without a free
// slot, and the pool runs one task over its size.
//
// Meanwhile the task's item is parked, as under [LimitBy]. It keeps its key and its charge.
// Do not hold a lock across Blocking that other tasks wait for: they could fill every slot.
// Tasks that have passed a rate limiter may then wait for a slot and start together, so for
// a strict rate, wait without Blocking.
//
// If another task is waiting for the caller's result, that one gives its slot back too, once its
// nested work needs none. When the result is ready it gets the next free slot, which is usually the
// caller's. If no slot is about to come free, it may go on over the pool's size.
//
// Anywhere but on a task's own goroutine, and within another Blocking or [OnError], it only
// calls wait.
func Blocking(ctx context.Context, wait func() error) error {
	fault.NotNil("ctx (the context)", ctx == nil)
	fault.NotNil("the function wait", wait == nil)
	return slots.Blocking(ctx, wait)
}

// Sleep is [Blocking] on a timer. It returns the cause of ctx if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	return Blocking(ctx, func() error {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
		return context.Cause(ctx)
	})
}
