//go:build go1.25

package claypoole_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// This file gives each family of entry points one shape, so that a test is
// written once and run against them all.

type poolJob = func(context.Context) error

// A poolHandle is a Task, or a Future less its value.
type poolHandle interface {
	Wait() error
	Done() <-chan struct{}
	Cancel()
}

type poolFuture struct{ *cp.Future[int] }

func (f poolFuture) Wait() error {
	_, err := f.Future.Wait()
	return err
}

func poolWithValue(job poolJob) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { return 1, job(ctx) }
}

type poolSubmitter func(context.Context, *cp.Pool, poolJob) (poolHandle, error)

var poolSubmitters = map[string]poolSubmitter{
	"Pool.Submit": func(ctx context.Context, p *cp.Pool, job poolJob) (poolHandle, error) {
		return p.Submit(ctx, job)
	},
	"Pool.TrySubmit": func(ctx context.Context, p *cp.Pool, job poolJob) (poolHandle, error) {
		return p.TrySubmit(ctx, job)
	},
	"Submit": func(ctx context.Context, p *cp.Pool, job poolJob) (poolHandle, error) {
		future, err := cp.Submit(ctx, p, poolWithValue(job))
		return poolFuture{future}, err
	},
	"TrySubmit": func(ctx context.Context, p *cp.Pool, job poolJob) (poolHandle, error) {
		future, err := cp.TrySubmit(ctx, p, poolWithValue(job))
		return poolFuture{future}, err
	},
}

// must submits a job that p has to accept.
func (submit poolSubmitter) must(t *testing.T, p *cp.Pool, job poolJob) poolHandle {
	t.Helper()
	handle, err := submit(t.Context(), p, job)
	require.NoError(t, err)
	return handle
}

// poolSubmit serves the tests to which the form makes no difference.
var poolSubmit = poolSubmitters["Pool.Submit"].must

// A poolGroup is a Group, or a ResultGroup less its values.
type poolGroup interface {
	Go(poolJob)
	TryGo(poolJob) error
	Wait() error
	Stop()
	Context() context.Context
}

type poolResultGroup struct{ *cp.ResultGroup[int] }

func (g poolResultGroup) Go(job poolJob)          { g.ResultGroup.Go(poolWithValue(job)) }
func (g poolResultGroup) TryGo(job poolJob) error { return g.ResultGroup.TryGo(poolWithValue(job)) }

func (g poolResultGroup) Wait() error {
	_, err := g.ResultGroup.Wait()
	return err
}

type poolGrouper func(context.Context, *cp.Pool) poolGroup

var poolGroupers = map[string]poolGrouper{
	"Group": func(ctx context.Context, p *cp.Pool) poolGroup { return p.NewGroup(ctx) },
	"ResultGroup": func(ctx context.Context, p *cp.Pool) poolGroup {
		return poolResultGroup{cp.NewResultGroup[int](ctx, p)}
	},
}

// A poolStage runs body on every item as one stage and waits for the end. It
// returns the stage's error, which a form with no error result panics with.
type poolStage func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error

var (
	poolEagerStages = map[string]poolStage{
		"PMap":     poolPlainStage(cp.PMap[int, int]),
		"UPMap":    poolPlainStage(cp.UPMap[int, int]),
		"PMapErr":  poolFallibleStage(cp.PMapErr[int, int, iter.Seq[int]]),
		"UPMapErr": poolFallibleStage(cp.UPMapErr[int, int, iter.Seq[int]]),
		"PDoseq": func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error {
			return poolPanicAsError(func() {
				cp.PDoseq(p, src, func(i int) { body(p.Context(), i) })
			})
		},
		"PDoseqErr": func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error {
			return cp.PDoseqErr(context.Background(), p, src, func(ctx context.Context, i int) error {
				body(ctx, i)
				return ctx.Err()
			})
		},
	}
	poolLazyStages = map[string]poolStage{
		"lazy.PMap":     poolPlainStage(lazy.PMap[int, int]),
		"lazy.UPMap":    poolPlainStage(lazy.UPMap[int, int]),
		"lazy.PMapErr":  poolFallibleStage(lazy.PMapErr[int, int, iter.Seq[int]]),
		"lazy.UPMapErr": poolFallibleStage(lazy.UPMapErr[int, int, iter.Seq[int]]),
	}
	poolStages = poolMerge(poolEagerStages, poolLazyStages)
)

// poolMap and poolMapErr are the signatures that the maps share.
type (
	poolMap[T any] func(*cp.Pool, func(T) T, iter.Seq[T], ...cp.Option) iter.Seq[T]

	poolMapErr[T any, S cp.Source[T]] func(context.Context, *cp.Pool,
		func(context.Context, T) (T, error), S, ...cp.Option) iter.Seq2[T, error]
)

// poolPlainStage gives body the pool's context, as these forms have none.
func poolPlainStage(form poolMap[int]) poolStage {
	return func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error {
		return poolPanicAsError(func() {
			_ = slices.Collect(form(p, func(i int) int {
				body(p.Context(), i)
				return i
			}, src))
		})
	}
}

func poolFallibleStage(form poolMapErr[int, iter.Seq[int]]) poolStage {
	return func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error {
		_, err := cpiter.Collect(form(context.Background(), p, func(ctx context.Context, i int) (int, error) {
			body(ctx, i)
			return i, ctx.Err()
		}, src))
		return err
	}
}

// start runs the stage on another goroutine, with its tasks held at gate.
func (stage poolStage) start(p *cp.Pool, src iter.Seq[int], gate *poolGate) *poolCall {
	return poolStart(func() error {
		return stage(p, src, func(_ context.Context, i int) { gate.hold(i) })
	})
}

func poolPanicAsError(f func()) error {
	switch value := poolRecover(f).(type) {
	case nil:
		return nil
	case error:
		return value
	default:
		return fmt.Errorf("panic: %v", value)
	}
}

func poolMerge[V any](a, b map[string]V) map[string]V {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

// poolCounted gives 0 to n-1 and logs each pull.
func poolCounted(n int, pulls *poolLog[int]) iter.Seq[int] {
	return cpiter.Filter(cpiter.Range(n), func(i int) bool {
		pulls.add(i)
		return true
	})
}
