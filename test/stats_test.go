package claypoole_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// countsOf gives p's Stats less its settings.
func countsOf(p *cp.Pool) cp.Stats {
	stats := p.Stats()
	stats.Name, stats.Size, stats.QueueSize = "", 0, 0
	return stats
}

func TestPoolStatsOfANewPool(t *testing.T) {
	assert.Equal(t, cp.Stats{Size: 3, QueueSize: cp.Unlimited}, cp.NewPool(3).Stats())
	assert.Equal(t, cp.Stats{Size: 1, QueueSize: cp.Unlimited}, cp.Serial().Stats())
	assert.Equal(t, cp.Stats{Name: "io", Size: cp.Unlimited},
		cp.NewPool(cp.Unlimited, cp.WithName("io"), cp.WithQueueSize(0)).Stats())
}

func TestPoolStatsCountEveryEnding(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(5), quietPanics())
		gate := occupy(t, p, 1)
		for _, job := range []jobFunc{succeedingJob, failingJob, panickingJob, exitingJob} {
			mustSubmit(t, p, job)
		}
		last := mustSubmit(t, p, forbiddenJob(t))
		require.Error(t, p.TryGo(func() {}))
		assert.Equal(t, cp.Stats{Submitted: 6, Running: 1, Waiting: 5, Rejected: 1}, countsOf(p))

		last.Cancel()
		assert.Equal(t, cp.Stats{Submitted: 6, Running: 1, Waiting: 4, Canceled: 1, Rejected: 1}, countsOf(p))

		gate.open()
		assert.Equal(t, cp.Stats{Submitted: 6, Succeeded: 2, Failed: 3, Canceled: 1, Rejected: 1}, countsOf(p))
	})
}

func TestPoolStatsAreCurrentWhenAResultIsSeen(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		var want cp.Stats
		for range 100 {
			require.NoError(t, mustSubmit(t, p, succeedingJob).Wait())
			want.Submitted++
			want.Succeeded++
			require.Equal(t, want, countsOf(p))

			group := p.NewGroup(t.Context())
			group.Go(failingJob)
			require.Error(t, group.Wait())
			want.Submitted++
			want.Failed++
			require.Equal(t, want, countsOf(p))
		}
		for i := range cp.PMap(p, itself, cpiter.Range(100)) {
			require.Greater(t, p.Stats().Succeeded, want.Succeeded+uint64(i))
		}
	})
}

func TestPoolStatsIncludeStagesAndSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools, gate := lineage(5, 4, 2), newGate(t)
		gate.fill(t, pools[0], 1)
		call := startCall(func() error {
			return cp.PDoseqErr(t.Context(), pools[2], cpiter.Count(), func(_ context.Context, i int) error {
				gate.hold(i)
				return errTask
			})
		})
		assert.Equal(t, cp.Stats{Submitted: 5, Running: 3, Waiting: 2}, countsOf(pools[0]))
		assert.Equal(t, cp.Stats{Submitted: 4, Running: 2, Waiting: 2}, countsOf(pools[1]))
		assert.Equal(t, countsOf(pools[1]), countsOf(pools[2]))

		gate.open()
		require.Error(t, call.wait())
		assert.Equal(t, cp.Stats{Submitted: 5, Succeeded: 1, Failed: 2, Canceled: 2}, countsOf(pools[0]))
		assert.Equal(t, cp.Stats{Submitted: 4, Failed: 2, Canceled: 2}, countsOf(pools[2]))
	})
}

func TestPoolStatsAreOneSnapshotUnderLoad(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(3)
		check := func(int) {
			stats := p.Stats()
			assert.True(t, addsUp(stats) && stats.Running >= 1 && stats.Running <= 3, "%+v", stats)
		}
		var callers sync.WaitGroup
		for _, way := range waitWays {
			callers.Go(func() { assert.NoError(t, way(p, 100, check)) })
		}
		callers.Wait()

		stats := countsOf(p)
		assert.Equal(t, cp.Stats{Submitted: stats.Submitted, Succeeded: stats.Submitted}, stats)
	})
}

func TestPoolStatsNeverGoDown(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(3)
		var mu sync.Mutex
		var last cp.Stats
		check := func(int) {
			mu.Lock()
			defer mu.Unlock()
			now := p.Stats()
			assert.True(t, addsUp(now) && now.Submitted >= last.Submitted && now.Succeeded >= last.Succeeded &&
				now.Failed >= last.Failed && now.Canceled >= last.Canceled && now.Rejected >= last.Rejected,
				"%+v, then %+v", last, now)
			last = now
		}

		// Stages and subpools come and go, tasks wait for others, and calls fail.
		var callers sync.WaitGroup
		for _, way := range waitWays {
			callers.Go(func() {
				assert.NoError(t, inTask(p, func() error { return way(p.NewSubpool(2), 20, check) }))
			})
		}
		for _, call := range callForms {
			callers.Go(func() {
				assert.Error(t, call(t.Context(), p, 30, onItem(10, failingTask, func(_ context.Context, i int) (int, error) {
					check(i)
					return i, nil
				})))
				check(0)
			})
		}
		callers.Wait()
		check(0)
		assert.Zero(t, last.Running+last.Waiting)
	})
}
