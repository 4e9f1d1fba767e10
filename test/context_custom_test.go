package claypoole_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A handWrittenContext has its own Done and Err, over a standard context that
// lives on.
type handWrittenContext struct {
	context.Context
	done chan struct{}
}

func newHandWrittenContext(t *testing.T) *handWrittenContext {
	parent, _ := cancellable(t)
	return &handWrittenContext{parent, make(chan struct{})}
}

func (c *handWrittenContext) end()                  { close(c.done) }
func (c *handWrittenContext) Done() <-chan struct{} { return c.done }

func (c *handWrittenContext) Err() error {
	select {
	case <-c.done:
		return context.Canceled
	default:
		return nil
	}
}

// eachCallForm runs test on the real clock, with and without workers.
func eachCallForm(t *testing.T, test func(*testing.T, *cp.Pool, callForm)) {
	for _, where := range []venue{onPool, onSerial} {
		t.Run(where.name, func(t *testing.T) {
			eachRealCase(t, callForms, func(t *testing.T, call callForm) { test(t, where.open(1), call) })
		})
	}
}

func TestHandWrittenContextThatEndsIsNoSuccess(t *testing.T) {
	eachCallForm(t, func(t *testing.T, p *cp.Pool, call callForm) {
		caller, ran := newHandWrittenContext(t), 0
		err := call(caller, p, 500, func(ctx context.Context, i int) (int, error) {
			if ran++; ran == 6 {
				caller.end()
				select {
				case <-ctx.Done():
				case <-time.After(patience):
				}
				assert.Equal(t, context.Canceled, ctx.Err())
			}
			return i, nil
		})
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestHandWrittenContextThatHasEndedRunsNothing(t *testing.T) {
	eachCallForm(t, func(t *testing.T, p *cp.Pool, call callForm) {
		caller := newHandWrittenContext(t)
		caller.end()
		assert.ErrorIs(t, call(caller, p, 3, func(ctx context.Context, i int) (int, error) {
			return i, forbiddenJob(t)(ctx)
		}), context.Canceled)
	})
}

func TestHandWrittenContextFailsAWaitingFuture(t *testing.T) {
	eachRealCase(t, submitForms, func(t *testing.T, submit submitForm) {
		p, gate, caller := cp.NewPool(1), make(chan struct{}), newHandWrittenContext(t)
		defer close(gate)
		require.NoError(t, p.Go(func() { <-gate }))
		handle, err := submit(caller, p, forbiddenJob(t))
		require.NoError(t, err)

		caller.end()
		received(t, handle.Done())
		assert.ErrorIs(t, handle.Wait(), context.Canceled)
	})
}

func TestHandWrittenContextAbortsAPool(t *testing.T) {
	eachRealCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		life := newHandWrittenContext(t)
		p := newPool(1, cp.WithContext(life))
		ctx := p.Context()
		life.end()
		received(t, ctx.Done())
		assert.Equal(t, context.Canceled, ctx.Err())

		err := p.Go(func() { t.Error("the task ran") })
		assert.ErrorIs(t, err, cp.ErrPoolStopped)
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestHandWrittenContextEndsUntilWithAnError(t *testing.T) {
	caller := newHandWrittenContext(t)
	r := beginReading(fallibleStream(cpiter.Until(caller, cpiter.Count())), func(i int) bool {
		if i == 5 {
			caller.end()
		}
		return true
	})
	received(t, r.done)
	assert.Equal(t, []error{context.Canceled}, r.errs)
}
