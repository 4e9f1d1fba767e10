package claypoole_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestPlainMapAllocatesNoContexts(t *testing.T) {
	const n = 300_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sum := 0
	for v := range cp.PMap(cp.NewPool(8), func(int) int { return 1 }, cpiter.Range(n)) {
		sum += v
	}
	runtime.ReadMemStats(&after)
	assert.Equal(t, n, sum)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*n), "a context takes 16 bytes, or 8 on 32 bits")
}

func TestWaitingForAFutureAllocatesNothing(t *testing.T) {
	p, ctx := cp.NewPool(1), context.Background()
	task := func(context.Context) error { return nil }
	submitThen := func(wait func(*cp.Task)) float64 {
		return testing.AllocsPerRun(500, func() {
			future, err := p.Submit(ctx, task)
			if err != nil {
				t.Fatal(err)
			}
			wait(future)
		})
	}
	polling := submitThen(func(*cp.Task) {
		for p.Stats().Running > 0 {
			runtime.Gosched()
		}
	})
	assert.LessOrEqual(t, submitThen(func(future *cp.Task) { _ = future.Wait() }), polling)
}

func TestFutureTakesThreeAllocations(t *testing.T) {
	p := cp.NewPool(1)
	assert.LessOrEqual(t, testing.AllocsPerRun(500, func() { _ = submitAndWait(context.Background(), p, succeedingJob) }), 3.0,
		"the future, its worker and that one's goroutine")
}

func TestJumpingTheLineAllocatesNothing(t *testing.T) {
	p := cp.NewPool(1)
	defer p.StopAndWait()
	p.Pause()
	assert.NoError(t, p.Go(func() {}))
	joinAndLeave := func(view *cp.Pool) float64 {
		return testing.AllocsPerRun(500, func() { mustSubmit(t, view, succeedingJob).Cancel() })
	}
	assert.LessOrEqual(t, joinAndLeave(p.WithPriority(1)), joinAndLeave(p.WithPriority(-1)))
}

func TestSecondWaiterForAGroupAllocatesNothingForItsTasks(t *testing.T) {
	const n = 5000
	p, ctx := cp.NewPool(2), context.Background()
	var before, after runtime.MemStats
	groups, filled := make(chan *cp.Group), make(chan struct{})
	first := mustSubmit(t, p, func(context.Context) error {
		groups <- p.NewGroup(ctx)
		<-filled
		return nil
	})
	runInTask(t, p, func() {
		g := <-groups
		for range n {
			g.Go(succeedingJob)
		}
		runtime.ReadMemStats(&before)
		assert.NoError(t, g.Wait())
		runtime.ReadMemStats(&after)
	})
	close(filled)
	assert.NoError(t, first.Wait())
	assert.Less(t, after.Mallocs-before.Mallocs, uint64(n/20))
}

func TestMapWithinATaskOfItsFullPoolAllocatesNothingForItsItems(t *testing.T) {
	const n = 10_000
	p, sum := cp.NewPool(1), 0
	var before, after runtime.MemStats
	runInTask(t, p, func() {
		runtime.ReadMemStats(&before)
		for v := range cp.PMap(p, func(int) int { return 1 }, cpiter.Range(n)) {
			sum += v
		}
		runtime.ReadMemStats(&after)
	})
	assert.Equal(t, n, sum)
	assert.Less(t, after.Mallocs-before.Mallocs, uint64(n/20))
}
