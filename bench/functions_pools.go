package main

import (
	"context"

	"github.com/alitto/pond/v2"

	cp "github.com/claypoole/claypoole"
)

func poolFunctions() []function {
	ctx, p := context.Background(), cp.NewPool(8)
	groups := func(n int) race { return groupRace(ctx, n) }
	resultGroups := func(n int) race { return resultGroupRace(ctx, n) }
	allAtOnce := func(n int) race { return futureRace(ctx, n, n) }
	return []function{
		{"Pool.Go", goRace},
		inPlaceOf(goRace, "Pool.TryGo", flood(p.TryGo)),
		{"Pool.Go-on-a-subpool", func(n int) race {
			return besidePond(n, flood(cp.NewPool(16).NewSubpool(8).Go), flood(newPond(16).NewSubpool(8).Go))
		}},
		{"WithQueueSize", func(n int) race {
			return besidePond(n, flood(cp.NewPool(8, cp.WithQueueSize(16)).Go), flood(newPond(8, pond.WithQueueSize(16)).Go))
		}},
		// No peer has priorities.
		{"Pool.WithPriority", func(n int) race {
			r, turn := goRace(n), 0
			r.ours = flood(func(task func()) error { turn++; return p.WithPriority(turn % 7).Go(task) })
			return r
		}},
		{"Pool.Submit", func(n int) race { return taskRace(n, p.Submit) }},
		{"Pool.TrySubmit", func(n int) race { return taskRace(n, p.TrySubmit) }},
		{"Submit", allAtOnce},
		inPlaceOf(allAtOnce, "TrySubmit", func(n int) int {
			return futures(n, func(i int) *cp.Future[int] {
				return must(cp.TrySubmit(ctx, p, func(context.Context) (int, error) { return trivial(i), nil }))
			})(n)
		}),
		{"Group.Go", groups},
		inPlaceOf(groups, "Group.TryGo", effects(func(n int, effect func(int)) {
			g := p.NewGroup(ctx)
			for i := range n {
				check(g.TryGo(func(context.Context) error { effect(i); return nil }))
			}
			check(g.Wait())
		})),
		{"ResultGroup.Go", resultGroups},
		inPlaceOf(resultGroups, "ResultGroup.TryGo", func(n int) (sum int) {
			g := cp.NewResultGroup[int](ctx, p)
			for i := range n {
				check(g.TryGo(func(context.Context) (int, error) { return trivial(i), nil }))
			}
			for _, r := range must(g.Wait()) {
				sum += r
			}
			return sum
		}),
		repeated("Future.Cancel", func() {
			f := must(cp.Submit(ctx, p, func(context.Context) (int, error) { return 0, nil }))
			f.Cancel()
			<-f.Done()
		}),
		repeated("Group.Stop", func() { p.NewGroup(ctx).Stop() }),
		repeated("Pool.Resize", func() { p.Resize(9); p.Resize(8) }),
		repeated("Pool.Pause", func() { p.Pause()() }),
		repeated("Pool.Stats", func() { p.Stats() }),
		repeated("Pool.Context", func() { p.Context() }),
		repeated("Pool.Stopped", func() { p.Stopped() }),
		repeated("Pool.Stop", func() { <-cp.NewPool(8).Stop() }),
		repeated("Pool.StopAndWait", func() { cp.NewPool(8).StopAndWait() }),
		repeated("Pool.Shutdown", func() { check(cp.NewPool(8).Shutdown(ctx)) }),
	}
}

func besidePond(n int, ours, theirs job) race {
	return race{n: n, want: plainEffects, ours: ours, peers: []contender{{"pond", theirs}}}
}

// taskRace submits n tasks that have no result, and then waits for each.
func taskRace(n int, submit func(context.Context, func(context.Context) error) (*cp.Task, error)) race {
	ctx, theirs := context.Background(), newPond(8)
	return besidePond(n,
		submitAndWait(func(i int, effect func(int)) *cp.Task {
			return must(submit(ctx, func(context.Context) error { effect(i); return nil }))
		}),
		submitAndWait(func(i int, effect func(int)) pond.Task {
			return theirs.SubmitErr(func() error { effect(i); return nil })
		}))
}

func submitAndWait[T interface{ Wait() error }](submit func(i int, effect func(int)) T) job {
	return effects(func(n int, effect func(int)) {
		tasks := make([]T, n)
		for i := range tasks {
			tasks[i] = submit(i, effect)
		}
		for _, t := range tasks {
			check(t.Wait())
		}
	})
}
