package claypoole_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

type jobFunc = func(context.Context) error

func succeedingJob(context.Context) error { return nil }

func failingJob(context.Context) error { return errTask }

func panickingJob(context.Context) error { panic("boom") }

func exitingJob(context.Context) error {
	runtime.Goexit()
	return nil
}

// waitingJob is a task that runs until its context ends.
func waitingJob(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// forbiddenJob makes a task that must not run.
func forbiddenJob(t *testing.T) jobFunc {
	return func(context.Context) error {
		t.Error("a task ran that should not have")
		return nil
	}
}

func jobOf(body func(int), i int) jobFunc {
	return func(context.Context) error {
		body(i)
		return nil
	}
}

// endedContext returns a context that has ended with errCause.
func endedContext() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(errCause)
	return ctx
}

// quietPanics keeps the panics that a test provokes out of the log.
func quietPanics() cp.PoolOption { return cp.WithPanicHandler(func(*cp.PanicError) {}) }

// inTask runs f as a task of p and returns its error.
func inTask(p *cp.Pool, f func() error) error {
	return submitAndWait(context.Background(), p, func(context.Context) error { return f() })
}

// runInTask runs f as a task of p, and waits for it.
func runInTask(t *testing.T, p *cp.Pool, f func()) {
	t.Helper()
	require.NoError(t, inTask(p, func() error { f(); return nil }))
}

// submitAndWait runs task on p, and waits for it.
func submitAndWait(ctx context.Context, p *cp.Pool, task func(context.Context) error) error {
	handle, err := p.Submit(ctx, task)
	if err != nil {
		return err
	}
	return handle.Wait()
}
