//go:build go1.25

package claypoole_test

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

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
