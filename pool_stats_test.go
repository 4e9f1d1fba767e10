//go:build go1.25

package claypoole_test

import (
	"context"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// poolCounts gives p's Stats less its settings.
func poolCounts(p *cp.Pool) cp.Stats {
	stats := p.Stats()
	stats.Name, stats.Size, stats.QueueSize = "", 0, 0
	return stats
}

// poolAddsUp reports whether every submitted task is in exactly one state.
func poolAddsUp(s cp.Stats) bool {
	return s.Running >= 0 && s.Waiting >= 0 &&
		s.Submitted == uint64(s.Running+s.Waiting)+s.Succeeded+s.Failed+s.Canceled
}

func TestPoolStatsOfANewPool(t *testing.T) {
	assert.Equal(t, cp.Stats{Size: 3, QueueSize: cp.Unlimited}, cp.NewPool(3).Stats())
	assert.Equal(t, cp.Stats{Size: 1, QueueSize: cp.Unlimited}, cp.Serial().Stats())
	assert.Equal(t, cp.Stats{Name: "io", Size: cp.Unlimited},
		cp.NewPool(cp.Unlimited, cp.WithName("io"), cp.WithQueueSize(0)).Stats())
}

func TestPoolStatsCountEveryEnding(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(1, cp.WithQueueSize(5), poolQuiet())
		gate := poolOccupy(t, p, 1)
		for _, job := range []poolJob{poolSucceed, poolFail, poolPanic, poolExit} {
			poolSubmit(t, p, job)
		}
		last := poolSubmit(t, p, poolNever(t))
		require.Error(t, p.TryGo(func() {}))
		assert.Equal(t, cp.Stats{Submitted: 6, Running: 1, Waiting: 5, Rejected: 1}, poolCounts(p))

		last.Cancel()
		assert.Equal(t, cp.Stats{Submitted: 6, Running: 1, Waiting: 4, Canceled: 1, Rejected: 1}, poolCounts(p))

		gate.open()
		assert.Equal(t, cp.Stats{Submitted: 6, Succeeded: 2, Failed: 3, Canceled: 1, Rejected: 1}, poolCounts(p))
	})
}

func TestPoolStatsAreCurrentWhenAResultIsSeen(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		var want cp.Stats
		for range 100 {
			require.NoError(t, poolSubmit(t, p, poolSucceed).Wait())
			want.Submitted++
			want.Succeeded++
			require.Equal(t, want, poolCounts(p))

			group := p.NewGroup(t.Context())
			group.Go(poolFail)
			require.Error(t, group.Wait())
			want.Submitted++
			want.Failed++
			require.Equal(t, want, poolCounts(p))
		}
		for i := range cp.PMap(p, poolSame, cpiter.Range(100)) {
			require.Greater(t, p.Stats().Succeeded, want.Succeeded+uint64(i))
		}
	})
}

func TestPoolStatsIncludeStagesAndSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools, gate := poolLineage(5, 4, 2), poolNewGate(t)
		gate.fill(t, pools[0], 1)
		call := poolStart(func() error {
			return cp.PDoseqErr(t.Context(), pools[2], cpiter.Count(), func(_ context.Context, i int) error {
				gate.hold(i)
				return poolErrTask
			})
		})
		assert.Equal(t, cp.Stats{Submitted: 5, Running: 3, Waiting: 2}, poolCounts(pools[0]))
		assert.Equal(t, cp.Stats{Submitted: 4, Running: 2, Waiting: 2}, poolCounts(pools[1]))
		assert.Equal(t, poolCounts(pools[1]), poolCounts(pools[2]))

		gate.open()
		require.Error(t, call.wait())
		assert.Equal(t, cp.Stats{Submitted: 5, Succeeded: 1, Failed: 2, Canceled: 2}, poolCounts(pools[0]))
		assert.Equal(t, cp.Stats{Submitted: 4, Failed: 2, Canceled: 2}, poolCounts(pools[2]))
	})
}

func TestPoolStatsAreOneSnapshotUnderLoad(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(3)
		check := func(int) {
			stats := p.Stats()
			assert.True(t, poolAddsUp(stats) && stats.Running >= 1 && stats.Running <= 3, "%+v", stats)
		}
		var callers sync.WaitGroup
		for _, way := range poolWays {
			callers.Go(func() { assert.NoError(t, way(p, 100, check)) })
		}
		callers.Wait()

		stats := poolCounts(p)
		assert.Equal(t, cp.Stats{Submitted: stats.Submitted, Succeeded: stats.Submitted}, stats)
	})
}

// poolLabelled counts the goroutines that a profile shows under a pool's name.
func poolLabelled(t *testing.T, name string) int {
	synctest.Wait()
	var profile strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))

	total := 0
	entry := regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: .*"pool":"` + name + `"`)
	for _, match := range entry.FindAllStringSubmatch(profile.String(), -1) {
		n, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		total += n
	}
	return total
}

func TestPoolNameLabelsItsWorkers(t *testing.T) {
	poolEach(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(3, cp.WithName("labelled"))
		gate := poolOccupy(t, p, 2)
		assert.Equal(t, 2, poolLabelled(t, "labelled"))
		poolStages["PMap"].start(p, cpiter.Range(1), gate)
		assert.Equal(t, 3, poolLabelled(t, "labelled"))
		gate.open()
		assert.Zero(t, poolLabelled(t, "labelled"))
	})
}

func TestPoolLabelFollowsASlotFromPoolToSubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1, cp.WithName("outer"))
		gate := poolOccupy(t, parent, 1)
		gate.fill(t, parent.NewSubpool(1, cp.WithName("inner")), 1)
		gate.fill(t, parent, 1)
		for _, name := range []string{"outer", "inner", "outer"} {
			assert.Equal(t, 1, poolLabelled(t, name), name)
			gate.release()
		}
	})
}
