package main

import (
	"context"
	"iter"
	"slices"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// A family is the streaming maps that share an order and a time of starting.
type family struct {
	prefix  string
	ordered bool
	pmap    mapFunc[int, int]
	pmapErr mapErrFunc[int, int]
	pfor    func(*cp.Pool, iter.Seq[int], func(int) int, ...cp.Option) iter.Seq[int]
	pfor2   func(*cp.Pool, iter.Seq2[int, int], func(int, int) int, ...cp.Option) iter.Seq[int]
	pcalls  func(*cp.Pool, ...func() int) iter.Seq[int]
}

func mapFunctions() (functions []function) {
	for _, f := range []family{
		{"P", true, cp.PMap[int, int], cp.PMapErr[int, int, iter.Seq[int]], cp.PFor[int, int], cp.PFor2[int, int, int], cp.PCalls[int]},
		{"UP", false, cp.UPMap[int, int], cp.UPMapErr[int, int, iter.Seq[int]], cp.UPFor[int, int], cp.UPFor2[int, int, int], cp.UPCalls[int]},
		{"lazy.P", true, lazy.PMap[int, int], lazy.PMapErr[int, int, iter.Seq[int]], lazy.PFor[int, int], lazy.PFor2[int, int, int], lazy.PCalls[int]},
		{"lazy.UP", false, lazy.UPMap[int, int], lazy.UPMapErr[int, int, iter.Seq[int]], lazy.UPFor[int, int], lazy.UPFor2[int, int, int], lazy.UPCalls[int]},
	} {
		functions = append(functions, f.functions()...)
	}
	l := ints(trivial).anyOrder()
	return append(functions, inPlaceOf(unorderedTrivial, "UPWalk", func(n int) int {
		// The items are the nodes of a binary tree, numbered level by level.
		visit := func(_ context.Context, i int, add func(int)) (int, error) {
			for child := 2*i + 1; child < min(n, 2*i+3); child++ {
				add(child)
			}
			return trivial(i), nil
		}
		return l.sumErr(cp.UPWalk(context.Background(), cp.NewPool(8), visit, cpiter.Range(1)))
	}))
}

func orderedTrivial(n int) race   { return ints(trivial).orderedRace(8, n) }
func unorderedTrivial(n int) race { return ints(trivial).unorderedRace(8, n) }

func (f family) functions() []function {
	l, build := ints(trivial), orderedTrivial
	if !f.ordered {
		l, build = l.anyOrder(), unorderedTrivial
	}
	return []function{
		inPlaceOf(build, f.prefix+"Map", l.stage(f.pmap, 8)),
		inPlaceOf(build, f.prefix+"MapErr", l.stageErr(context.Background(), f.pmapErr, 8)),
		inPlaceOf(build, f.prefix+"For", func(n int) int { return l.sum(f.pfor(cp.NewPool(8), l.source(n), trivial)) }),
		inPlaceOf(build, f.prefix+"For2", func(n int) int {
			return l.sum(f.pfor2(cp.NewPool(8), cpiter.Enumerate(l.source(n)), func(i, _ int) int { return trivial(i) }))
		}),
		{f.prefix + "Calls", func(n int) race {
			calls := make([]func() int, n)
			for i := range calls {
				calls[i] = func() int { return trivial(i) }
			}
			r := build(n)
			r.ours = func(int) int { return l.sum(f.pcalls(cp.NewPool(8), calls...)) }
			return r
		}},
	}
}

// optionFunctions set PMapErr with an option, a kind of pool or a call in its task
// beside PMapErr without it.
func optionFunctions() []function {
	ctx, l := context.Background(), ints(trivial)
	task := withContext(trivial)
	plain := func(n int) race {
		return race{n: n, want: l.plainLoop, peers: []contender{{"plain PMapErr", l.stageErr(ctx, cp.PMapErr, 8)}}}
	}
	run := func(p *cp.Pool, n int, task func(context.Context, int) (int, error), opts ...cp.Option) int {
		return l.sumErr(cp.PMapErr(ctx, p, task, l.source(n), opts...))
	}
	with := func(name string, option cp.Option) function {
		return inPlaceOf(plain, name, l.stageErr(ctx, cp.PMapErr, 8, option))
	}
	on := func(name string, newPool func() *cp.Pool) function {
		return inPlaceOf(plain, name, func(n int) int { return run(newPool(), n, task) })
	}
	calling := func(name string, call func(context.Context) error) function {
		return inPlaceOf(plain, name, func(n int) int {
			return run(cp.NewPool(8), n, func(ctx context.Context, i int) (int, error) { return trivial(i), call(ctx) })
		})
	}
	meter := new(cp.Meter)
	states := cp.NewStates(func(context.Context) (int, error) { return 0, nil }, func(int) error { return nil })
	return []function{
		with("WithBuffer", cp.WithBuffer(farAhead)),
		with("WithBacklog", cp.WithBacklog(farAhead)),
		with("WithBudget", roomyBudget()),
		with("WithSourceWait", cp.WithSourceWait(time.Second)),
		with("ContinueOnError", cp.ContinueOnError()),
		with("OnError", cp.OnError(func(int, *cp.ItemError) error { return nil })),
		with("OnSkip", cp.OnSkip(func(int) {})),
		with("OnDiscard", cp.OnDiscard(func(int) {})),
		with("LimitBy", limitByKeys()),
		with("PriorityBy", cp.PriorityBy(func(i int) int { return i % 7 })),
		inPlaceOf(plain, "PriorityBy2", func(n int) int {
			rank := cp.PriorityBy2(func(i, _ int) int { return i % 7 })
			return l.sum(cp.PFor2(cp.NewPool(8), cpiter.Enumerate(l.source(n)), func(i, _ int) int { return trivial(i) }, rank))
		}),
		inPlaceOf(plain, "WithMeter", func(n int) int { return run(cp.NewPool(8), n, task, newMeter()) }),
		on("Serial", cp.Serial),
		on("NewSubpool", func() *cp.Pool { return cp.NewPool(16).NewSubpool(8) }),
		on("WithName", func() *cp.Pool { return cp.NewPool(8, cp.WithName("bench")) }),
		on("WithContext", func() *cp.Pool { return cp.NewPool(8, cp.WithContext(ctx)) }),
		on("WithPanicHandler", func() *cp.Pool { return cp.NewPool(8, cp.WithPanicHandler(func(*cp.PanicError) {})) }),
		inPlaceOf(plain, "PMapErr-within-a-task", func(n int) int {
			p := cp.NewPool(1)
			return must(must(cp.Submit(ctx, p, func(context.Context) (int, error) { return run(p, n, task), nil })).Wait())
		}),
		calling("Blocking", func(ctx context.Context) error { return cp.Blocking(ctx, func() error { return nil }) }),
		calling("Sleep", func(ctx context.Context) error { return cp.Sleep(ctx, time.Nanosecond) }),
		calling("States.Use", func(ctx context.Context) error { return states.Use(ctx, func(int) error { return nil }) }),
		repeated("Meter.Read", func() { meter.Read().Bottleneck() }),
	}
}

// blockingFunctions are the forms that return when their work is done.
func blockingFunctions() []function {
	ctx, p := context.Background(), cp.NewPool(8)
	forEach := func(name string, run func(n int, effect func(int))) function {
		return inPlaceOf(func(n int) race { return forEachRace(8, n) }, name, effects(run))
	}
	sliceForm := func(name string, apply func(in []int) []int) function {
		return function{name, func(n int) race {
			l := intSlice(trivial, n)
			r := l.race(8, n)
			r.ours = l.through(apply)
			return r
		}}
	}
	return []function{
		forEach("PDoseq", func(n int, effect func(int)) { cp.PDoseq(cp.NewPool(8), cpiter.Range(n), effect) }),
		forEach("PDoseq2", func(n int, effect func(int)) {
			cp.PDoseq2(cp.NewPool(8), cpiter.Enumerate(cpiter.Range(n)), func(i, _ int) { effect(i) })
		}),
		forEach("PRun", func(n int, effect func(int)) { cp.PRun(cp.NewPool(8), effect, cpiter.Range(n)) }),
		forEach("PDoseqErr", func(n int, effect func(int)) {
			check(cp.PDoseqErr(ctx, cp.NewPool(8), cpiter.Range(n), func(_ context.Context, i int) error { effect(i); return nil }))
		}),
		sliceForm("PMapSlice", func(in []int) []int { return cp.PMapSlice(p, trivial, in) }),
		sliceForm("PMapSliceErr", func(in []int) []int { return must(cp.PMapSliceErr(ctx, p, withContext(trivial), in)) }),
		sliceForm("PRange", func(in []int) []int {
			out := make([]int, len(in))
			cp.PRange(p, len(in), func(i int) { out[i] = trivial(in[i]) })
			return out
		}),
		sliceForm("PRangeErr", func(in []int) []int {
			out := make([]int, len(in))
			check(cp.PRangeErr(ctx, p, len(in), func(_ context.Context, i int) error { out[i] = trivial(in[i]); return nil }))
			return out
		}),
		// The peers have no reduction, so they map and then add up.
		{"PReduce", func(n int) race {
			l := intSlice(trivial, n)
			l.sum = func(results []int) int { return total(slices.Values(results)) }
			r := l.race(8, n)
			r.ours = func(n int) int { return cp.PReduce(p, trivial, add, l.input(n)) }
			return r
		}},
	}
}
