package claypoole

import (
	"cmp"
	"context"
	"slices"

	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/span"
)

// PMapSlice calls f on each item of in, in parallel on p, and returns the results in their
// items' places. It costs a few nanoseconds for each item, far less than a streaming map.
//
// Each item is a task, and none waits behind a slow one while a slot is free. Items start in
// no promised order, and the caller may run some itself. A panic stops the rest, and is
// raised here once no task is running.
func PMapSlice[T, R any](p *Pool, f func(T) R, in []T) []R {
	checkBody(f == nil)
	out := make([]R, len(in))
	PRange(p, len(in), func(i int) { out[i] = f(in[i]) })
	return out
}

// PMapSliceErr is [PMapSlice] for work that can fail or be cancelled. The first error
// cancels the other tasks at once, and is returned when none is running. The slice always
// has the full length, with zero values where an item failed or never ran.
//
// It takes the options [ContinueOnError] and [OnError]. Tasks get contexts as in [PMapErr].
func PMapSliceErr[T, R any](ctx context.Context, p *Pool,
	f func(context.Context, T) (R, error), in []T, opts ...Option,
) ([]R, error) {
	checkBody(f == nil)
	out := make([]R, len(in))
	return out, rangeErr(ctx, p, len(in), func(i int) T { return in[i] }, func(ctx context.Context, i int) error {
		r, err := f(ctx, in[i])
		if err == nil {
			out[i] = r
		}
		return err
	}, opts)
}

// PRange calls body with each of 0 to n-1, as [PMapSlice] would.
func PRange(p *Pool, n int, body func(i int)) {
	checkBody(body == nil)
	c := sliceCall(context.Background(), p, n)
	c.Body.Plain = body
	fault.Raise(span.Run(c))
}

// PRangeErr is [PRange] for work that can fail or be cancelled; see [PMapSliceErr]. The item
// that [OnError] is given is the index.
func PRangeErr(ctx context.Context, p *Pool, n int, body func(ctx context.Context, i int) error, opts ...Option) error {
	checkBody(body == nil)
	return rangeErr(ctx, p, n, func(i int) int { return i }, body, opts)
}

// PReduce calls f on each item of in, as [PMapSlice] would, and combines the results in
// their order. combine need only be associative. For no items it returns the zero value.
func PReduce[T, R any](p *Pool, f func(T) R, combine func(R, R) R, in []T) (total R) {
	checkBody(f == nil)
	fault.NotNil("the function combine", combine == nil)
	type part struct {
		first int
		value R
		_     [64]byte // each is written by another core
	}
	var parts []*part
	c := sliceCall(context.Background(), p, len(in))
	c.BodyFrom = func(first int) span.Body {
		run := &part{first: -1}
		parts = append(parts, run)
		return span.Body{Plain: func(i int) {
			if i == first {
				run.first, run.value = i, f(in[i])
			} else {
				run.value = combine(run.value, f(in[i]))
			}
		}}
	}
	fault.Raise(span.Run(c))

	parts = slices.DeleteFunc(parts, func(run *part) bool { return run.first < 0 })
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(a.first, b.first) })
	var panicked error
	p.core().Guard(func() {
		for i, run := range parts {
			if i == 0 {
				total = run.value
			} else {
				total = combine(total, run.value)
			}
		}
	}, func(err error) { panicked = err })
	fault.Raise(panicked)
	return total
}

func sliceCall(ctx context.Context, p *Pool, n int) span.Call {
	return span.Call{Context: ctx, Pool: p.core(), Priority: p.priority, Len: max(0, n)}
}

func rangeErr[T any](ctx context.Context, p *Pool, n int, item func(int) T, body func(context.Context, int) error, opts []Option) error {
	c, o := sliceCall(ctx, p, n), option.Gather(opts)
	o.Refuse(^(option.ContinueOnError | option.OnError), "a slice form takes only ContinueOnError and OnError")
	c.Body.Fallible = body
	if o.Given != 0 {
		policy := option.PolicyOf[T](&o)
		c.GoesOn = policy.GoesOn()
		c.Body.Fallible = func(ctx context.Context, i int) error {
			if err := body(ctx, i); err != nil {
				return cmp.Or(policy.Apply(ctx, item(i), i, err), span.Handled)
			}
			return nil
		}
	}
	return span.Run(c)
}
