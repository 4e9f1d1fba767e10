package claypoole_test

import (
	"context"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// This file gives each family of entry points one shape, so that a test is
// written once and run against them all.

// A taskHandle is a Task, or a Future less its value.
type taskHandle interface {
	Wait() error
	Done() <-chan struct{}
	Cancel()
}

type valuelessFuture struct{ *cp.Future[int] }

func (f valuelessFuture) Wait() error {
	_, err := f.Future.Wait()
	return err
}

func withValue(job jobFunc) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { return 1, job(ctx) }
}

type submitForm func(context.Context, *cp.Pool, jobFunc) (taskHandle, error)

var submitForms = map[string]submitForm{
	"Pool.Submit": func(ctx context.Context, p *cp.Pool, job jobFunc) (taskHandle, error) {
		return p.Submit(ctx, job)
	},
	"Pool.TrySubmit": func(ctx context.Context, p *cp.Pool, job jobFunc) (taskHandle, error) {
		return p.TrySubmit(ctx, job)
	},
	"Submit": func(ctx context.Context, p *cp.Pool, job jobFunc) (taskHandle, error) {
		future, err := cp.Submit(ctx, p, withValue(job))
		return valuelessFuture{future}, err
	},
	"TrySubmit": func(ctx context.Context, p *cp.Pool, job jobFunc) (taskHandle, error) {
		future, err := cp.TrySubmit(ctx, p, withValue(job))
		return valuelessFuture{future}, err
	},
}

// must submits a job that p has to accept.
func (submit submitForm) must(t *testing.T, p *cp.Pool, job jobFunc) taskHandle {
	t.Helper()
	handle, err := submit(context.Background(), p, job)
	require.NoError(t, err)
	return handle
}

// mustSubmit serves the tests to which the form makes no difference.
var mustSubmit = submitForms["Pool.Submit"].must

// An anyGroup is a Group, or a ResultGroup less its values.
type anyGroup interface {
	Go(jobFunc)
	TryGo(jobFunc) error
	Wait() error
	Stop()
	Context() context.Context
}

type valuelessGroup struct{ *cp.ResultGroup[int] }

func (g valuelessGroup) Go(job jobFunc)          { g.ResultGroup.Go(withValue(job)) }
func (g valuelessGroup) TryGo(job jobFunc) error { return g.ResultGroup.TryGo(withValue(job)) }

func (g valuelessGroup) Wait() error {
	_, err := g.ResultGroup.Wait()
	return err
}

type groupMaker func(context.Context, *cp.Pool) anyGroup

var groupKinds = map[string]groupMaker{
	"Group": func(ctx context.Context, p *cp.Pool) anyGroup { return p.NewGroup(ctx) },
	"ResultGroup": func(ctx context.Context, p *cp.Pool) anyGroup {
		return valuelessGroup{cp.NewResultGroup[int](ctx, p)}
	},
}

// A stageForm runs body on every item as one stage and waits for the end. It
// returns the stage's error, which a form with no error result panics with.
type stageForm func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) error

// The stage forms are one variant of each behaviour, for the tests of pools.
var (
	eagerForms = formsOf("PMap", "UPMap", "PMapErr(Seq)", "UPMapErr(Seq)", "PDoseq", "PDoseqErr(Seq)")
	lazyForms  = formsOf("lazy.PMap", "lazy.UPMap", "lazy.PMapErr(Seq)", "lazy.UPMapErr(Seq)")
	stageForms = union(eagerForms, lazyForms)
)

func formsOf(names ...string) map[string]stageForm {
	forms := map[string]stageForm{}
	for _, name := range names {
		forms[name] = formOf(variantNamed(name))
	}
	return forms
}

// formOf gives body the pool's context if the variant has none.
func formOf(v variant[int]) stageForm {
	return func(p *cp.Pool, src iter.Seq[int], body func(context.Context, int)) (err error) {
		task := func(ctx context.Context, i int) (int, error) {
			if v.is(hasNoError) {
				ctx = p.Context()
			}
			body(ctx, i)
			return i, ctx.Err()
		}
		run := func() {
			_, err = cpiter.Collect(v.call(stageArgs[int]{context.Background(), p, plainStream(src), task, nil}).fallible())
		}
		if v.is(hasNoError) {
			return panicAsError(run)
		}
		run()
		return err
	}
}

// counted gives 0 to n-1 and logs each pull.
func counted(n int, pulls *journal[int]) iter.Seq[int] {
	return cpiter.Filter(cpiter.Range(n), func(i int) bool {
		pulls.add(i)
		return true
	})
}

// An offerForm hands a task to a pool, and returns the refusal if there is one.
type offerForm func(context.Context, *cp.Pool, jobFunc) error

func offerBy(submitter string) offerForm {
	return func(ctx context.Context, p *cp.Pool, job jobFunc) error {
		_, err := submitForms[submitter](ctx, p, job)
		return err
	}
}

// offerToGroup reads a refusal from the group's context, which it cancels.
func offerToGroup(grouper string) offerForm {
	return func(ctx context.Context, p *cp.Pool, job jobFunc) error {
		group := groupKinds[grouper](ctx, p)
		group.Go(job)
		if group.Context().Err() != nil {
			return group.Wait()
		}
		return nil
	}
}

var (
	cancellableOffers = map[string]offerForm{
		"Pool.Submit":    offerBy("Pool.Submit"),
		"Submit":         offerBy("Submit"),
		"Group.Go":       offerToGroup("Group"),
		"ResultGroup.Go": offerToGroup("ResultGroup"),
	}
	waitingOffers = union(cancellableOffers, map[string]offerForm{
		"Go": func(ctx context.Context, p *cp.Pool, job jobFunc) error {
			return p.Go(func() { _ = job(ctx) })
		},
	})
	tryOffers = map[string]offerForm{
		"Pool.TrySubmit": offerBy("Pool.TrySubmit"),
		"TrySubmit":      offerBy("TrySubmit"),
		"TryGo": func(ctx context.Context, p *cp.Pool, job jobFunc) error {
			return p.TryGo(func() { _ = job(ctx) })
		},
		"Group.TryGo": func(ctx context.Context, p *cp.Pool, job jobFunc) error {
			return p.NewGroup(ctx).TryGo(job)
		},
		"ResultGroup.TryGo": func(ctx context.Context, p *cp.Pool, job jobFunc) error {
			return cp.NewResultGroup[int](ctx, p).TryGo(withValue(job))
		},
	}
	offerForms = union(waitingOffers, tryOffers)

	queueSizes = map[string]int{"queue 0": 0, "queue 1": 1, "queue 5": 5}
)
