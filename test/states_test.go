package claypoole_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A lentState is a value that States lends. It knows what is done to it.
type lentState struct {
	id     int
	users  gauge
	closes atomic.Int32
}

// A stateFactory opens and closes lentStates, which it numbers from 1.
type stateFactory struct {
	t        *testing.T
	openTime time.Duration
	closeErr func(id int) error

	ids    atomic.Int32
	opened journal[*lentState]
}

func (f *stateFactory) states() *cp.States[*lentState] { return cp.NewStates(f.open, f.close) }

func (f *stateFactory) open(context.Context) (*lentState, error) {
	time.Sleep(f.openTime)
	state := &lentState{id: int(f.ids.Add(1))}
	f.opened.add(state)
	return state, nil
}

func (f *stateFactory) close(state *lentState) error {
	assert.Zero(f.t, state.users.now(), "value %d was closed while in use", state.id)
	state.closes.Add(1)
	if f.closeErr == nil {
		return nil
	}
	return f.closeErr(state.id)
}

// useFor returns a user that keeps its value for d.
func (f *stateFactory) useFor(d time.Duration) func(*lentState) error {
	return func(state *lentState) error {
		state.users.enter()
		defer state.users.leave()
		time.Sleep(d)
		assert.Zero(f.t, state.closes.Load(), "value %d was used after it was closed", state.id)
		return nil
	}
}

// assertAllClosed checks that n values were opened, and that each had one user at a time and was closed once.
func (f *stateFactory) assertAllClosed(n int) {
	f.t.Helper()
	assert.Equal(f.t, n, f.opened.count(), "values opened")
	for _, state := range f.opened.all() {
		assert.LessOrEqual(f.t, state.users.peak(), 1, "users of value %d", state.id)
		assert.EqualValues(f.t, 1, state.closes.Load(), "closes of value %d", state.id)
	}
}

func TestStatesOpensNoMoreValuesThanThePeakOfUsers(t *testing.T) {
	eachPair(t, shapedWays, map[string]int{"one user": 1, "three": 3}, func(t *testing.T, way shapedWay, size int) {
		factory := &stateFactory{t: t}
		states := factory.states()
		assert.NoError(t, way(cp.NewPool(size), 12, func(ctx context.Context) {
			assert.NoError(t, states.Use(ctx, factory.useFor(time.Second)))
		}))
		assert.NoError(t, states.Close())
		factory.assertAllClosed(size)
	})
}

func TestStatesOpensValuesSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factory := &stateFactory{t: t, openTime: time.Minute}
		states, began := factory.states(), time.Now()
		cp.PDoseq(cp.NewPool(3), cpiter.Range(3), func(int) {
			assert.NoError(t, states.Use(t.Context(), factory.useFor(time.Second)))
		})
		assert.Equal(t, time.Minute+time.Second, time.Since(began))
	})
}

func TestStatesLendsANestedUseAnotherValue(t *testing.T) {
	factory := &stateFactory{t: t}
	states := factory.states()
	assert.NoError(t, states.Use(t.Context(), func(outer *lentState) error {
		return states.Use(t.Context(), func(inner *lentState) error {
			assert.NotSame(t, outer, inner)
			return nil
		})
	}))
	assert.NoError(t, states.Close())
	factory.assertAllClosed(2)
}

func TestStatesOpensWithTheContextOfTheUseAndOutlivesIt(t *testing.T) {
	type key struct{}
	states := cp.NewStates(
		func(ctx context.Context) (any, error) { return ctx.Value(key{}), nil },
		func(any) error { return nil },
	)
	for _, name := range []string{"first", "second"} {
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, name))
		assert.NoError(t, states.Use(ctx, func(openedBy any) error {
			assert.Equal(t, "first", openedBy)
			return nil
		}))
		cancel()
	}
}

func TestStatesReturnsAUsersErrorAndKeepsTheValue(t *testing.T) {
	factory := &stateFactory{t: t}
	states := factory.states()
	assert.Same(t, errTask, states.Use(t.Context(), func(*lentState) error { return errTask }))
	assert.NoError(t, states.Use(t.Context(), factory.useFor(0)))
	assert.NoError(t, states.Close())
	factory.assertAllClosed(1)
}

func TestStatesTriesAgainAfterAnOpenThatFailed(t *testing.T) {
	failures := map[string]jobFunc{
		"error": failingJob,
		"panic": func(context.Context) error { panic(errTask) },
	}
	eachCase(t, failures, func(t *testing.T, fail jobFunc) {
		factory, failing := &stateFactory{t: t}, true
		states := cp.NewStates(func(ctx context.Context) (*lentState, error) {
			if failing {
				return nil, fail(ctx)
			}
			return factory.open(ctx)
		}, factory.close)

		var err error
		panicked := panicAsError(func() {
			err = states.Use(t.Context(), func(*lentState) error { return forbiddenJob(t)(t.Context()) })
		})
		assert.ErrorIs(t, errors.Join(err, panicked), errTask)
		failing = false
		assert.NoError(t, states.Use(t.Context(), factory.useFor(0)))
		assert.NoError(t, states.Close())
		factory.assertAllClosed(1)
	})
}

func TestStatesClosesAValueWhoseUserCrashed(t *testing.T) {
	type crash struct {
		task work[int]
		want error
	}
	crashes := map[string]crash{"panic": {panickingTask, errTask}, "Goexit": {exitingTask, cp.ErrGoexit}}
	eachCase(t, crashes, func(t *testing.T, c crash) {
		factory := &stateFactory{t: t}
		states := factory.states()
		task := mustSubmit(t, cp.NewPool(1, quietPanics()), func(ctx context.Context) error {
			return states.Use(ctx, func(*lentState) error { return c.task.fallibleEffect()(ctx, 0) })
		})
		<-task.Done()
		assert.ErrorIs(t, raisedBy(t, task.Wait), c.want)
		factory.assertAllClosed(1)

		assert.NoError(t, states.Use(t.Context(), factory.useFor(0)))
		assert.NoError(t, states.Close())
		factory.assertAllClosed(2)
	})
}

func TestStatesCloseWaitsForTheUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factory := &stateFactory{t: t}
		states, began := factory.states(), time.Now()
		for _, d := range []time.Duration{time.Second, time.Minute} {
			go func() { assert.NoError(t, states.Use(t.Context(), factory.useFor(d))) }()
		}
		synctest.Wait()
		assert.NoError(t, states.Close())
		assert.Equal(t, time.Minute, time.Since(began))
		factory.assertAllClosed(2)
		synctest.Wait()
	})
}

func TestStatesCloseWaitsForAValueThatIsBeingOpened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factory := &stateFactory{t: t, openTime: time.Minute}
		states := factory.states()
		user := startCall(func() error { return states.Use(t.Context(), factory.useFor(0)) })
		assert.NoError(t, states.Close())
		factory.assertAllClosed(1)
		assert.True(t, user.returned())
	})
}

func TestStatesCloseJoinsTheErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := map[int]error{1: errTask, 3: errSource}
		factory := &stateFactory{t: t, closeErr: func(id int) error { return errs[id] }}
		states := factory.states()
		cp.PDoseq(cp.NewPool(3), cpiter.Range(3), func(int) {
			assert.NoError(t, states.Use(t.Context(), factory.useFor(time.Second)))
		})
		err := states.Close()
		assert.ErrorIs(t, err, errTask)
		assert.ErrorIs(t, err, errSource)
		factory.assertAllClosed(3)
	})
}

func TestStatesOpensAndClosesNothingOnceClosed(t *testing.T) {
	eachCase(t, map[string]int{"unused": 0, "used": 1}, func(t *testing.T, uses int) {
		factory := &stateFactory{t: t}
		states := factory.states()
		for range uses {
			assert.NoError(t, states.Use(t.Context(), factory.useFor(0)))
		}
		assert.NoError(t, states.Close())
		assert.Error(t, states.Use(t.Context(), func(*lentState) error { return forbiddenJob(t)(t.Context()) }))
		_ = states.Close()
		factory.assertAllClosed(uses)
	})
}

func TestStatesClosesEveryValueWhenUsesRaceClose(t *testing.T) {
	for range 50 {
		factory := &stateFactory{t: t}
		states := factory.states()
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				for range 10 {
					_ = states.Use(t.Context(), factory.useFor(0)) // It fails once Close has won.
					runtime.Gosched()
				}
			})
		}
		all.Go(func() { assert.NoError(t, states.Close()) })
		all.Wait()
		assert.LessOrEqual(t, factory.opened.count(), 4)
		factory.assertAllClosed(factory.opened.count())
	}
}
