package claypoole_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// budgetOf is a budget in which item i costs costs[i].
func budgetOf(limit int64, costs []int64) cp.Option {
	return cp.WithBudget(limit, func(i int) int64 { return costs[i] })
}

func TestBudgetAdmitsItemsInOrderWhileTheyFit(t *testing.T) {
	type admission struct {
		limit    int64
		costs    []int64
		admitted int
	}
	cases := map[string]admission{
		"up to the limit exactly":      {10, []int64{4, 3, 3, 1, 1, 1}, 3},
		"no small item overtakes":      {10, []int64{4, 4, 5, 1, 1, 1}, 2},
		"free items always fit":        {10, []int64{10, 0, 0, 1, 1, 1}, 3},
		"none joins one that is over":  {10, []int64{11, 0, 1, 1}, 1},
		"one that is over joins none":  {10, []int64{0, 11, 1, 1}, 1},
		"a sum that overflows is over": {math.MaxInt64, []int64{2, math.MaxInt64 - 1, 1, 1}, 1},
	}
	eachShapedCase(t, cases, takesSingles, func(t *testing.T, s *trial, c admission) {
		gate := make(chan struct{})
		r := s.begin(8, s.items(len(c.costs)), heldTask(gate), budgetOf(c.limit, c.costs))
		assert.ElementsMatch(t, upTo(c.admitted), s.started.all())
		assert.LessOrEqual(t, s.pulled.count(), c.admitted+1)
		close(gate)
		s.assertComplete(len(c.costs), r)
	})
}

func TestBudgetHoldsOverItemsOfMixedCosts(t *testing.T) {
	const limit, n = 10, 40
	cost := func(i int) int { return i * 5 % 13 } // Some are over the limit.
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		var charged gauge
		task := func(ctx context.Context, i int) (int, error) {
			sum, _ := charged.add(cost(i))
			assert.LessOrEqual(t, sum, max(limit, cost(i)), "charged as item %d starts", i)
			if s.is(isDoseq) {
				defer charged.add(-cost(i))
			}
			return keyedUnevenTask(ctx, i)
		}
		results := s.start(s.newPool(4), s.items(n), task, cp.WithBudget(limit, func(i int) int64 { return int64(cost(i)) }))
		s.assertComplete(n, beginReading(results, func(i int) bool {
			if s.is(hasReader) {
				time.Sleep(time.Second)
				charged.add(-cost(i))
			}
			return true
		}))
		assert.Greater(t, s.running.peak(), 1)
	}, onSubpool)
}

func TestBudgetIsFreedAsTheLoopBodyReturns(t *testing.T) {
	eachShaped(t, hasReader|takesSingles, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(4), s.items(5), secondTask, cp.WithBudget(1, unitCost))
		s.assertComplete(5, beginReading(results, func(i int) bool {
			time.Sleep(time.Minute)
			assert.Equal(t, upTo(i+1), s.started.all())
			return true
		}))
		assert.Equal(t, 5*(time.Second+time.Minute), s.elapsed())
	})
}

func TestBudgetIsFreedAsATaskOfPDoseqEnds(t *testing.T) {
	eachShaped(t, isDoseq|takesSingles, func(t *testing.T, s *trial) {
		s.assertComplete(5, s.run(4, s.items(5), sleepingTask(4, 1, 1, 1, 1), cp.WithBudget(2, unitCost)))
		assert.Equal(t, 4*time.Second, s.elapsed())
	})
}

func TestBudgetIsFreedByAnItemThatFails(t *testing.T) {
	options := map[string]cp.Option{"ContinueOnError": cp.ContinueOnError(), "OnError": cp.OnError(dealWithError)}
	eachShapedCase(t, options, hasError, func(t *testing.T, s *trial, goOn cp.Option) {
		task := delayed(time.Second, onItem(4, echoTask, failingTask))
		s.assertDelivered([]int{4}, s.run(4, s.items(5), task, cp.WithBudget(1, unitCost), goOn))
		assert.Equal(t, 5*time.Second, s.elapsed())
	})
}

func TestBudgetHoldsBackAStageUntilItIsRead(t *testing.T) {
	eachShaped(t, isEager|takesSingles, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(20), secondTask, cp.WithBudget(5, unitCost))
		time.Sleep(time.Hour)
		assert.ElementsMatch(t, upTo(5), s.succeeded.all())
		assert.LessOrEqual(t, s.pulled.count(), 5+1)
		s.assertComplete(20, readAll(results))
	})
}

func TestBudgetLetsGoOfAnUnreadStageThatIsCancelled(t *testing.T) {
	eachShaped(t, isEager|hasError, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.endless(), secondTask, append(s.hooks(), cp.WithBudget(5, unitCost))...)
		time.Sleep(time.Minute)
		s.cancel(errCause)
		time.Sleep(time.Second)
		s.assertOver()
		r := readAll(results)
		assert.Equal(t, []error{errCause}, r.errs)
		s.assertAccounted(r.values.all())
	})
}

func TestBudgetGivesTheItemThatWaitsOutsideToOnSkip(t *testing.T) {
	eachShapedEnding(t, anyVariant, func(t *testing.T, s *trial, cut shapedCut) {
		// Item 2 cannot be admitted while item 1 lingers, whatever becomes of item 0.
		r := cut(4, s.items(4), lingeringTask, append(s.hooks(), budgetOf(10, []int64{1, 5, 6, 1}))...)
		s.assertOver()
		s.assertAccounted(r.values.all())
		assert.Equal(t, []int{2}, s.skipped.all())
	})
}

func TestBudgetChargesParkedItems(t *testing.T) {
	eachShapedCase(t, parkings, takesSingles, func(t *testing.T, s *trial, park parking) {
		gate := make(chan struct{})
		task, opts := park(gate)
		r := s.begin(8, s.items(20), task, append(opts, cp.WithBudget(3, unitCost))...)
		time.Sleep(time.Hour)
		assert.LessOrEqual(t, s.started.count(), 3)
		assert.LessOrEqual(t, s.pulled.count(), 3+1)
		close(gate)
		s.assertComplete(20, r)
	})
}

func TestBudgetDoesNotStarveWhatReadsItsStage(t *testing.T) {
	eachShapedCase(t, detours, hasReader|hasNoError|takesSingles, func(t *testing.T, s *trial, link detour) {
		p := s.newPool(1)
		first := s.start(p, s.items(6), secondTask, cp.WithBudget(1, unitCost)).plain()
		assert.Equal(t, upTo(6), slices.Collect(cp.PMap(p, itself, link(first), cp.WithBudget(1, unitCost))))
		assert.Equal(t, 6*time.Second, s.elapsed())
	})
}

func TestBudgetDoesNothingOnSerial(t *testing.T) {
	eachVariantOn(t, isEager|takesSingles, func(t *testing.T, s *trial) {
		results := s.start(cp.Serial(), s.items(5), echoTask, cp.WithBudget(1, unitCost))
		assert.Equal(t, upTo(5), s.succeeded.all())
		s.assertComplete(5, readAll(results))
	}, onSerial)
}

func TestBudgetRaisesAPanicOfItsCost(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		cost := func(i int) int64 {
			if i == 2 {
				panic(errTask)
			}
			return 1
		}
		r := s.run(4, s.endless(), secondTask, append(s.hooks(), cp.WithBudget(10, cost))...)
		assertOptionPanic(t, s, r)
		s.assertOver()
		s.assertAccounted(r.values.all())
	})
}
