package claypoole_test

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A sliceForm runs task on 0 to n-1, and gives the results in their places. A
// form with no error result uses neither the context nor the options.
type sliceForm func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error)

var (
	plainSliceForms = map[string]sliceForm{
		"PMapSlice": func(_ context.Context, p *cp.Pool, n int, task work[int], _ ...cp.Option) ([]int, error) {
			return cp.PMapSlice(p, task.plain(), upTo(n)), nil
		},
		"PRange": func(_ context.Context, p *cp.Pool, n int, task work[int], _ ...cp.Option) ([]int, error) {
			results, f := make([]int, n), task.plain()
			cp.PRange(p, n, func(i int) { results[i] = f(i) })
			return results, nil
		},
		"PReduce": func(_ context.Context, p *cp.Pool, n int, task work[int], _ ...cp.Option) ([]int, error) {
			f := task.plain()
			return cp.PReduce(p, func(i int) []int { return []int{f(i)} },
				func(a, b []int) []int { return slices.Concat(a, b) }, upTo(n)), nil
		},
	}
	fallibleSliceForms = map[string]sliceForm{
		"PMapSliceErr": func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error) {
			return cp.PMapSliceErr(ctx, p, task, upTo(n), opts...)
		},
		"PRangeErr": func(ctx context.Context, p *cp.Pool, n int, task work[int], opts ...cp.Option) ([]int, error) {
			results := make([]int, n)
			return results, cp.PRangeErr(ctx, p, n, func(ctx context.Context, i int) error {
				v, err := task(ctx, i)
				if err == nil {
					results[i] = v
				}
				return err
			}, opts...)
		},
	}
	sliceForms = union(plainSliceForms, fallibleSliceForms)
)

// wait is the form as a waitWay. It gives a panic as an error.
func (form sliceForm) wait(p *cp.Pool, n int, body func(int)) (err error) {
	raised := panicAsError(func() {
		_, err = form(context.Background(), p, n, func(_ context.Context, i int) (int, error) {
			body(i)
			return i, nil
		})
	})
	return cmp.Or(raised, err)
}

// A callForm runs task on 0 to n-1 under ctx, takes every result, and gives the
// first error.
type callForm func(ctx context.Context, p *cp.Pool, n int, task work[int]) error

// callForms are all the entry points that give their tasks a context.
var callForms = func() map[string]callForm {
	forms := map[string]callForm{}
	for _, v := range variantsWith[int](hasError) {
		forms[v.name] = func(ctx context.Context, p *cp.Pool, n int, task work[int]) error {
			for _, err := range v.call(stageArgs[int]{ctx, p, plainStream(cpiter.Range(n)), task, nil}).fallible() {
				if err != nil {
					return err
				}
			}
			return nil
		}
	}
	for name, form := range fallibleSliceForms {
		forms[name] = func(ctx context.Context, p *cp.Pool, n int, task work[int]) error {
			_, err := form(ctx, p, n, task)
			return err
		}
	}
	for name, submit := range submitForms {
		forms[name] = submit.call
	}
	for name, newGroup := range groupKinds {
		forms[name] = func(ctx context.Context, p *cp.Pool, n int, task work[int]) error {
			group := newGroup(ctx, p)
			for i := range n {
				group.Go(task.on(i))
			}
			return group.Wait()
		}
	}
	return forms
}()

// on makes the job of one item.
func (w work[T]) on(item T) jobFunc {
	return func(ctx context.Context) error { return w.fallibleEffect()(ctx, item) }
}

func (submit submitForm) call(ctx context.Context, p *cp.Pool, n int, task work[int]) (first error) {
	var handles []taskHandle
	for i := 0; i < n && first == nil; i++ {
		var handle taskHandle
		if handle, first = submit(ctx, p, task.on(i)); first == nil {
			handles = append(handles, handle)
		}
	}
	for _, handle := range handles {
		first = cmp.Or(first, handle.Wait())
	}
	return first
}

// A lender runs job once, with a context that the library made from ctx. The
// call is over when it returns.
type lender func(ctx context.Context, job jobFunc) error

// lenders has each callForm, and a pool's own context, with and without workers.
var lenders = func() map[string]lender {
	all := map[string]lender{}
	for _, where := range []venue{onPool, {onSerial.name, newSerial}} {
		for name, call := range callForms {
			all[name+"/"+where.name] = func(ctx context.Context, job jobFunc) error {
				return call(ctx, where.open(2), 1, func(ctx context.Context, i int) (int, error) { return i, job(ctx) })
			}
		}
		all["Pool.Context/"+where.name] = func(ctx context.Context, job jobFunc) error {
			return job(where.open(2, cp.WithContext(ctx)).Context())
		}
	}
	all["Pool.Context/subpool"] = func(ctx context.Context, job jobFunc) error {
		return job(onSubpool.open(2, cp.WithContext(ctx)).Context())
	}
	return all
}()

// borrow gives the context that a finished task had.
func (lend lender) borrow(ctx context.Context, t *testing.T) (given context.Context) {
	t.Helper()
	require.NoError(t, lend(ctx, func(ctx context.Context) error {
		given = ctx
		return nil
	}))
	return given
}
