package claypoole_test

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

func TestPriorityByStartsTheHighestWaitingItemFirst(t *testing.T) {
	for _, c := range []struct {
		name string
		rank func(int) int
		want []int // Item 0 finds the slot free, and never waits.
	}{
		{"by value", itself, []int{0, 9, 8, 7, 6, 5, 4, 3, 2, 1}},
		{"ties by arrival", func(i int) int { return i % 3 }, []int{0, 2, 5, 8, 1, 4, 7, 3, 6, 9}},
		{"extremes", func(i int) int { return []int{0, math.MinInt, math.MaxInt, -1}[i] }, []int{0, 2, 3, 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariant(t, hasSource, func(t *testing.T, s *trial) {
				opts := []cp.Option{s.priorityBy(c.rank)}
				if s.is(isLazy) {
					opts = append(opts, cp.WithBuffer(10))
				}
				s.assertComplete(len(c.want), s.run(1, s.items(len(c.want)), secondTask, opts...))
				assert.Equal(t, c.want, s.started.all())
			})
		})
	}
}

func TestPriorityByRanksEachItemOnce(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		ranking := s.another()
		s.assertComplete(20, s.run(2, s.items(20), secondTask, s.priorityBy(ranking.recorded(echoTask).plain())))
		assert.Equal(t, upTo(20), ranking.started.all())
	})
}

func TestPriorityByRaisesOnlyTheEagerDefaultBuffer(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		rank := s.priorityBy(itself)
		got := []int{
			s.another().pullsWhileHeld(3, rank),
			s.another().pullsWhileHeld(110, rank),
			s.another().pullsWhileHeld(3, cp.WithBuffer(5), rank),
		}
		if s.is(isLazy) {
			assert.Equal(t, []int{1 + 3, 1 + 110, 1 + 5}, got)
		} else {
			assert.Equal(t, []int{200, 220, 5}, got)
		}
	})
}

// amongOtherTasks runs a stage on a busy pool of one, where tasks of priority 15
// and 0 already wait. They are recorded in s.started as 15 and 0.
func (s *trial) amongOtherTasks(stage func(*cp.Pool) stream[int]) {
	p := s.newPool(1)
	defer p.StopAndWait()
	assert.NoError(s.t, p.Go(func() { time.Sleep(time.Minute) }))
	synctest.Wait()
	assert.NoError(s.t, p.Go(func() { s.started.add(0) }))
	assert.NoError(s.t, p.WithPriority(15).Go(func() { s.started.add(15) }))
	assert.NoError(s.t, readAll(stage(p)).failure())
}

func TestPriorityByRanksItemsAmongThePoolsOtherTasks(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		s.amongOtherTasks(func(p *cp.Pool) stream[int] {
			src := plainStream(slices.Values([]int{-10, 10, 20}))
			return s.start(p, src, echoTask, s.priorityBy(itself), cp.WithBuffer(3))
		})
		assert.Equal(t, []int{20, 15, 10, 0, -10}, s.started.all())
	})
}

func TestPriorityOfAViewAppliesToAWholeStage(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		s.amongOtherTasks(func(p *cp.Pool) stream[int] {
			return s.start(p.WithPriority(99).WithPriority(10), plainStream(slices.Values([]int{1, 2})), echoTask)
		})
		assert.Equal(t, []int{15, 1, 2, 0}, s.started.all())
	})
}

func TestPoolStartsHighestPriorityFirstAndTiesInOrder(t *testing.T) {
	priorities := []int{0, 5, math.MinInt, 5, -1, math.MaxInt, 0, 5}
	eachPair(t, poolKinds, offerForms, func(t *testing.T, newPool poolMaker, offer offerForm) {
		p := newPool(1)
		first, gate := occupy(t, p, 1), newGate(t)
		for id, priority := range priorities {
			require.NoError(t, offer(t.Context(), p.WithPriority(priority), gate.job(id)))
		}
		first.open()
		gate.open()
		assert.Equal(t, []int{5, 1, 3, 7, 0, 6, 4, 2}, gate.started.atRest())
	})
}

func TestPoolPriorityIsZeroByDefaultAndTheLastViewWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		high := p.WithPriority(9)
		gate := occupy(t, p, 1)
		require.NoError(t, high.WithPriority(-1).Go(gate.task(6)))
		require.NoError(t, p.Go(gate.task(3)))
		require.NoError(t, high.WithPriority(0).Go(gate.task(4)))
		require.NoError(t, p.Go(gate.task(5)))
		require.NoError(t, p.WithPriority(-9).WithPriority(1).Go(gate.task(2)))
		require.NoError(t, high.Go(gate.task(1)))
		gate.open()
		assert.Equal(t, upTo(7), gate.started.atRest())
	})
}

func TestPoolPriorityRanksStagesAmongOtherTasks(t *testing.T) {
	eachCase(t, stageForms, func(t *testing.T, stage stageForm) {
		p := cp.NewPool(1)
		gate := occupy(t, p, 1)
		stage.start(p.WithPriority(-1), slices.Values([]int{5, 6}), gate)
		require.NoError(t, p.Go(gate.task(4)))
		stage.start(p.WithPriority(1), slices.Values([]int{2, 3}), gate)
		require.NoError(t, p.WithPriority(2).Go(gate.task(1)))
		gate.open()
		assert.Equal(t, upTo(7), gate.started.atRest())
	})
}

func TestPoolPriorityHoldsAcrossSubpools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1)
		left, right := parent.NewSubpool(1), parent.NewSubpool(1).NewSubpool(1)
		gate := occupy(t, parent, 1)
		require.NoError(t, left.WithPriority(-1).Go(gate.task(7)))
		require.NoError(t, right.Go(gate.task(4)))
		require.NoError(t, parent.Go(gate.task(5)))
		require.NoError(t, left.Go(gate.task(6)))
		require.NoError(t, parent.WithPriority(2).Go(gate.task(2)))
		require.NoError(t, right.WithPriority(3).Go(gate.task(1)))
		require.NoError(t, parent.WithPriority(1).NewSubpool(1).Go(gate.task(3)))
		gate.open()
		assert.Equal(t, upTo(8), gate.started.atRest())
	})
}

func TestPoolViewIsTheSamePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1, cp.WithName("shared"), cp.WithQueueSize(1))
		view := p.WithPriority(1)
		gate := occupy(t, p, 2)
		assert.ErrorIs(t, view.TryGo(func() {}), cp.ErrQueueFull)
		assert.Equal(t, p.Stats(), view.Stats())

		view.Resize(2)
		assert.Len(t, gate.started.atRest(), 2)

		stopped := view.Stop()
		assert.True(t, p.Stopped())
		assert.False(t, isClosed(stopped))
	})
}

func TestPriorityByRanksAllTheItemsThatFindNoFreeSlot(t *testing.T) {
	const size, n = 3, 10
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		gate := make(chan struct{})
		r := s.begin(size, s.items(n), heldTask(gate), s.priorityBy(itself), cp.WithBuffer(n))
		for range n {
			gate <- struct{}{}
			synctest.Wait()
		}
		s.assertComplete(n, r)
		assert.IsDecreasing(t, s.started.all()[size:])
	})
}

func TestPriorityOfAnItemHoldsAfterItHasWaitedForTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started journal[int]
		p := cp.NewPool(2)
		run := func(priority int) {
			started.add(priority)
			time.Sleep(time.Second)
		}
		time.AfterFunc(time.Millisecond, func() {
			assert.NoError(t, p.Go(func() { time.Sleep(time.Hour) }))
			assert.NoError(t, p.WithPriority(20).Go(func() { run(20) }))
			assert.NoError(t, p.WithPriority(5).Go(func() { run(5) }))
		})
		cp.PDoseq(p, slices.Values([]int{0, 10}), run, cp.PriorityBy(itself), cp.WithBudget(1, func(int) int64 { return 1 }))
		p.StopAndWait()
		assert.Equal(t, []int{0, 20, 10, 5}, started.all())
	})
}
