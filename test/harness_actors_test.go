// The readers and tasks that the contract tests are made of.

package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

// A reading is a loop over a stage's results, on a goroutine of its own.
type reading struct {
	values journal[int] // those that came with no error
	done   chan struct{}

	// Valid once done is closed.
	turns    []turn
	errs     []error
	panicked any
}

// A turn is what the loop body was given once.
type turn struct {
	value int
	err   error
}

// beginReading calls body with each value, and breaks when it returns false. It
// never breaks on an error: the stage must end the loop by itself.
func beginReading(results stream[int], body func(int) bool) *reading {
	r := &reading{done: make(chan struct{})}
	go func() {
		defer close(r.done)
		defer func() { r.panicked = recover() }()
		for v, err := range results.fallible() {
			r.turns = append(r.turns, turn{v, err})
			if err != nil {
				r.errs = append(r.errs, err)
				continue
			}
			r.values.add(v)
			if !body(v) {
				break
			}
		}
	}()
	return r
}

func keepReading(int) bool { return true }
func stopReading(int) bool { return false }

func readAll(results stream[int]) *reading   { return beginReading(results, keepReading).wait() }
func readFirst(results stream[int]) *reading { return beginReading(results, stopReading).wait() }

// readFirstN calls body with the count of results so far, and breaks after n.
func readFirstN(results stream[int], n int, body func(k int)) *reading {
	k := 0
	return beginReading(results, func(int) bool {
		k++
		body(k)
		return k < n
	}).wait()
}

func (r *reading) wait() *reading {
	<-r.done
	return r
}

// failure joins the errors that the loop was given and the panic that left it.
func (r *reading) failure() error {
	raised, isError := r.panicked.(error)
	if r.panicked != nil && !isError {
		raised = fmt.Errorf("panic: %v", r.panicked)
	}
	return errors.Join(errors.Join(r.errs...), raised)
}

// Every task that succeeds returns its item.

func echoTask(_ context.Context, i int) (int, error) { return i, nil }

func failingTask(_ context.Context, i int) (int, error) { return i, errTask }

func panickingTask(context.Context, int) (int, error) { panic(errTask) }

func exitingTask(_ context.Context, i int) (int, error) {
	runtime.Goexit()
	return i, nil
}

// secondTask takes a second. The clock stands still until every goroutine is
// blocked, so an eager stage of these gets nowhere before its loop has begun.
var secondTask = delayed(time.Second, echoTask)

// lingeringTask works for a minute or until it is cancelled, then cleans up for a second.
func lingeringTask(ctx context.Context, i int) (int, error) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Minute):
	}
	return secondTask(ctx, i)
}

func delayed(d time.Duration, task work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		time.Sleep(d)
		return task(ctx, i)
	}
}

// sleepingTask sleeps for seconds[i] on item i.
func sleepingTask(seconds ...time.Duration) work[int] {
	return func(_ context.Context, i int) (int, error) {
		time.Sleep(seconds[i] * time.Second)
		return i, nil
	}
}

// heldTask returns once the gate is closed or sent to.
func heldTask(gate <-chan struct{}) work[int] {
	return func(_ context.Context, i int) (int, error) {
		<-gate
		return i, nil
	}
}

// awaitCancel returns a task that waits for its context to end, notes the cause
// and fails with the context's own error.
func awaitCancel(causes *journal[error]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		<-ctx.Done()
		causes.add(context.Cause(ctx))
		return i, ctx.Err()
	}
}

// onItem returns a task that is special on the given item, and usual on the rest.
func onItem(item int, special, usual work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		if i == item {
			return special(ctx, i)
		}
		return usual(ctx, i)
	}
}

func doNothing(context.Context, int) error { return nil }
