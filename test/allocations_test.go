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
