//go:build go1.25

package claypoole_test

import (
	"bytes"
	"context"
	"log"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestPoolStartsTasksInOrderAsSlotsComeFree(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		gate := poolOccupy(t, newPool(3), 8)
		for started := 3; started <= 8; started++ {
			require.Equal(t, poolUpTo(started), gate.started.all())
			gate.release()
		}
	})
}

func TestPoolServesEveryFormInOrderOfArrival(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1)
		gate := poolOccupy(t, p, 1)
		group := p.NewGroup(t.Context())

		require.NoError(t, p.Go(gate.task(1)))
		poolStages["PMap"].start(p, slices.Values([]int{2, 3}), gate)
		group.Go(gate.job(4))
		poolSubmit(t, p, gate.job(5))
		poolStages["PDoseq"].start(p, slices.Values([]int{6}), gate)
		require.NoError(t, p.TryGo(gate.task(7)))
		group.Go(gate.job(8))

		gate.open()
		assert.Equal(t, poolUpTo(9), gate.started.all())
	})
}

func TestPoolLimitHoldsAcrossManySubmitters(t *testing.T) {
	sizes := map[string]int{"1": 1, "3": 3}
	poolEachPair(t, poolKinds, sizes, func(t *testing.T, newPool poolMaker, size int) {
		p := newPool(size)
		var gauge poolGauge
		var submitters sync.WaitGroup
		for _, way := range poolWays {
			submitters.Go(func() {
				assert.NoError(t, p.Go(gauge.work))
				assert.NoError(t, way(p, 5, func(int) { gauge.work() }))
			})
		}
		submitters.Wait()
		p.StopAndWait()
		assert.Equal(t, size, gauge.peak)
	})
}

func TestPoolRunsTasksThatWaitForEachOther(t *testing.T) {
	sizes := map[string]int{"exact": 20, "huge": 1 << 30, "unlimited": cp.Unlimited}
	poolEachPair(t, poolKinds, sizes, func(t *testing.T, newPool poolMaker, size int) {
		p, gate := newPool(size), poolNewGate(t)
		for id := range 20 {
			require.NoError(t, p.Go(gate.task(id)))
		}
		assert.ElementsMatch(t, poolUpTo(20), gate.started.all())
	})
}

func TestPoolKeepsItsCapacityAfterAPanic(t *testing.T) {
	crashes := map[string]poolJob{"panic": poolPanic, "Goexit": poolExit}
	poolEachPair(t, poolKinds, crashes, func(t *testing.T, newPool poolMaker, crash poolJob) {
		var handled poolLog[*cp.PanicError]
		p := newPool(1, cp.WithPanicHandler(handled.add))
		first, rest := poolOccupy(t, p, 1), poolNewGate(t)
		for range 3 {
			require.NoError(t, p.Go(func() { _ = crash(t.Context()) }))
		}
		rest.fill(t, p, 3)

		first.open()
		assert.Len(t, handled.all(), 3)
		assert.Equal(t, []int{0}, rest.started.all())
		rest.open()
		assert.Equal(t, poolUpTo(3), rest.started.all())
		assert.True(t, poolClosed(p.Stop()))
	})
}

// poolCaptureLog redirects the default logger until the test ends.
func poolCaptureLog(t *testing.T) *bytes.Buffer {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Cleanup(func() {
		slog.SetDefault(logger)
		log.SetOutput(writer)
		log.SetFlags(flags)
	})
	var out bytes.Buffer
	slog.SetDefault(slog.New(slog.NewTextHandler(&out, nil)))
	return &out
}

func TestPoolLogsAPanicByDefault(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		out, p := poolCaptureLog(t), newPool(1)
		require.NoError(t, p.Go(func() { _ = poolPanic(t.Context()) }))
		p.StopAndWait()
		assert.Contains(t, out.String(), "boom")
		assert.Contains(t, out.String(), "poolPanic", "the stack")
	})
}

func TestPoolSurvivesAPanicInItsHandler(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		out := poolCaptureLog(t)
		p := newPool(1, cp.WithPanicHandler(func(*cp.PanicError) { panic("broken handler") }))

		assert.Equal(t, "boom", poolRaised(t, poolSubmit(t, p, poolPanic).Wait).Value)
		assert.NoError(t, poolSubmit(t, p, poolSucceed).Wait())
		p.StopAndWait()
		assert.Contains(t, out.String(), "broken handler")
	})
}

func TestPoolCanBeUsedFromItsPanicHandler(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		var sizes poolLog[int]
		var p *cp.Pool
		p = newPool(1, cp.WithPanicHandler(func(*cp.PanicError) {
			assert.NoError(t, p.Go(func() { sizes.add(p.Stats().Size) }))
		}))
		poolSubmit(t, p, poolPanic)
		assert.Equal(t, []int{1}, sizes.all())
	})
}

func TestPoolSerialRunsEverythingOnTheCaller(t *testing.T) {
	pools := map[string]func() *cp.Pool{
		"itself":  cp.Serial,
		"view":    func() *cp.Pool { return cp.Serial().WithPriority(2) },
		"subpool": func() *cp.Pool { return cp.Serial().NewSubpool(4).NewSubpool(2) },
		"resized": func() *cp.Pool {
			p := cp.Serial()
			p.Resize(4)
			return p
		},
	}
	goroutine := func() string { return strings.Fields(string(debug.Stack()))[1] }

	poolEach(t, pools, func(t *testing.T, newPool func() *cp.Pool) {
		p, caller, ran := newPool(), goroutine(), 0
		task := func() {
			assert.Equal(t, caller, goroutine())
			ran++
		}
		job := func(context.Context) error {
			task()
			return nil
		}

		require.NoError(t, p.Go(task))
		require.NoError(t, p.TryGo(task))
		for _, submit := range poolSubmitters {
			submit.must(t, p, job)
		}
		for _, newGroup := range poolGroupers {
			newGroup(t.Context(), p).Go(job)
		}
		assert.Equal(t, 2+len(poolSubmitters)+len(poolGroupers), ran, "done before any wait")

		for name, stage := range poolStages {
			assert.NoError(t, stage(p, cpiter.Range(3), func(context.Context, int) { task() }), name)
		}
	})
}
