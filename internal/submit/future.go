package submit

import (
	"context"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/slots"
)

// A Future is one task and its result. The task's goroutine writes the result while the job
// is open, and others read it only once the job is closed.
type Future[R any] struct {
	withContext
	value         R
	err           error
	ran, panicked bool
}

// Start submits the task of f. With wait set it waits for room in the queue.
func Start[R any, F Func[R]](ctx context.Context, f *Future[R], p *slots.Pool, priority int, task F, wait bool) error {
	fault.NotNil("the task", task == nil)
	f.init(ctx, slots.Future, p, priority, f)
	return f.job.Submit(task, wait)
}

// Serve implements slots.Work.
func (f *Future[R]) Serve(slot *slots.Slot) {
	f.ran = true
	returned := false
	defer func() {
		if !returned {
			slot.Fail()
			f.job.Pool().Catch(recover(), func(p error) { f.err, f.panicked = p, true })
		}
	}()
	if f.value, f.err = call[R](&f.ctx, slot); f.err != nil {
		slot.Fail()
	}
	returned = true
}

// Wait returns what the task returned, or why it never ran, or raises its panic.
func (f *Future[R]) Wait() (R, error) {
	_, cause := f.job.Wait()
	switch {
	case !f.ran:
		return f.value, cause
	case f.panicked:
		panic(f.err)
	}
	return f.value, f.err
}

// Done returns a channel that is closed when Wait would not block.
func (f *Future[R]) Done() <-chan struct{} { return f.job.Done() }

// Cancel cancels the task, unless it is over.
func (f *Future[R]) Cancel() {
	f.job.Poll()
	f.job.Cancel(context.Canceled)
}
