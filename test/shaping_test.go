package claypoole_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// This file is about the options that shape a stage, used together.

// A shapedJob is a stage with a key, a budget and a meter, whose
// tasks sleep off their slot. Where it can, it also deals with failures.
type shapedJob struct {
	keys            *keyWatch
	onSlot, charged gauge
	meter           cp.Meter
	dealtWith       journal[int]
}

const shapedJobSize, shapedJobKeys, shapedJobPerKey, shapedJobBudget = 3, 3, 2, 12

func shapedJobCost(i int) int { return 1 + i%4 }

func (j *shapedJob) options(s *trial) []cp.Option {
	opts := append(s.hooks(),
		cp.LimitBy(j.keys.key, shapedJobPerKey),
		cp.WithBudget(shapedJobBudget, func(i int) int64 { return int64(shapedJobCost(i)) }),
		cp.WithMeter(&j.meter),
		cp.WithBuffer(8),
	)
	if s.is(hasError) {
		opts = append(opts, cp.OnError(func(item int, err *cp.ItemError) error {
			if item == 0 {
				return err
			}
			j.dealtWith.add(item)
			return nil
		}))
	}
	return opts
}

func (j *shapedJob) task(s *trial) work[int] {
	return j.keys.around(func(ctx context.Context, i int) (int, error) {
		j.charged.add(shapedJobCost(i))
		defer j.charged.add(-shapedJobCost(i))
		j.onSlot.work()
		if err := cp.Sleep(ctx, time.Duration(1+i%5)*700*time.Millisecond); err != nil {
			return i, err
		}
		j.onSlot.work()
		if s.is(hasError) && i%7 == 6 {
			return i, errTask
		}
		return i, nil
	})
}

func (j *shapedJob) assertLimitsHeld(t *testing.T) {
	t.Helper()
	assert.LessOrEqual(t, j.keys.peak(), shapedJobPerKey)
	assert.LessOrEqual(t, j.charged.peak(), shapedJobBudget)
	j.keys.assertSourceOrder(t)
	assert.Zero(t, meterGauges(readMeter(t, &j.meter)))
}

func TestShapingOptionsAllHoldAtOnce(t *testing.T) {
	const n = 40
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		job := &shapedJob{keys: newKeyWatch(shapedJobKeys)}
		r := s.run(shapedJobSize, s.items(n), job.task(s), job.options(s)...)
		assert.NoError(t, r.failure())
		assert.ElementsMatch(t, upTo(n), slices.Concat(r.values.all(), job.dealtWith.all()))
		assert.True(t, s.is(isUnordered) || slices.IsSorted(r.values.all()))
		assert.LessOrEqual(t, job.onSlot.peak(), shapedJobSize)
		job.assertLimitsHeld(t)
	}, onSubpool, onSerial)
}

func TestShapingOptionsAllHoldThroughAnyEnding(t *testing.T) {
	eachShapedEnding(t, anyVariant, func(t *testing.T, s *trial, cut shapedCut) {
		job := &shapedJob{keys: newKeyWatch(shapedJobKeys)}
		r := cut(shapedJobSize, s.endless(), job.task(s), job.options(s)...)
		s.assertOver()
		s.assertAccounted(r.values.all())
		job.assertLimitsHeld(t)
	})
}

func TestShapedStagesChainAndNestOnAPoolOfOne(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		p := s.newPool(1)
		opts := []cp.Option{cp.LimitBy(keyModulo(2), 1), cp.WithBudget(2, unitCost), cp.PriorityBy(itself)}
		runInTask(t, p, func() {
			first := cp.PMap(p, sleepOffSlot(time.Second).plain(), s.items(10).plain(), opts...)
			assert.NoError(t, readOnThisGoroutine(s.start(p, plainStream(first), sleepOffSlot(time.Second), opts...)))
		})
		assert.ElementsMatch(t, upTo(10), s.succeeded.all())
	})
}

func TestCrawlerKeepsToEachHostsLimitAndBacksOffWithoutASlot(t *testing.T) {
	// Page i is on host i%4. Host 1 asks each request to come back in a minute.
	const hosts, pages, size, busyHost = 4, 41, 2, 1
	eachWalk(t, func(t *testing.T, s *trial) {
		watch := newKeyWatch(hosts)
		var fetching gauge
		var late journal[int]
		fetch := func(ctx context.Context, page int) (int, error) {
			fetching.work()
			if watch.key(page) == busyHost {
				if err := cp.Sleep(ctx, time.Minute); err != nil {
					return page, err
				}
				fetching.work()
			}
			if s.elapsed() > time.Second {
				late.add(watch.key(page))
			}
			return page, nil
		}
		task := watch.around(walkTree(10, pages, fetch))
		s.assertComplete(pages, s.run(size, s.items(1), task, cp.LimitBy(watch.key, 2)))

		assert.Equal(t, 2, watch.peak())
		assert.Equal(t, size, fetching.peak())
		assert.Equal(t, slices.Repeat([]int{busyHost}, 10), late.all(), "no other host's page waits for the busy one")
		assert.Equal(t, 5*time.Minute, s.elapsed().Truncate(time.Second), "ten pages, two at a time")
	}, onSubpool)
}

func TestConsumerCommitsOffsetsInOrderAndLosesNoEventOfAKey(t *testing.T) {
	const keys, n, bad = 3, 40, 17
	eachShaped(t, isOrdered|hasError, func(t *testing.T, s *trial) {
		var applied [keys][]int // Each key's events, which no lock guards.
		var committed []int
		broken := true
		apply := func(ctx context.Context, offset int) (int, error) {
			if _, err := keyedUnevenTask(ctx, offset); err != nil {
				return offset, err
			}
			if broken && offset == bad {
				return offset, errTask
			}
			if events := &applied[offset%keys]; !slices.Contains(*events, offset) {
				*events = append(*events, offset)
			}
			return offset, nil
		}
		consume := func() error {
			log := plainStream(slices.Values(upTo(n)[len(committed):]))
			r := s.run(4, log, apply, cp.LimitBy(keyModulo(keys), 1))
			committed = append(committed, r.values.all()...)
			return r.failure()
		}

		assert.ErrorIs(t, consume(), errTask)
		assert.Equal(t, upTo(bad), committed)
		broken = false
		assert.NoError(t, consume())
		assert.Equal(t, upTo(n), committed)
		for key, events := range applied {
			assert.Equal(t, slices.DeleteFunc(upTo(n), func(i int) bool { return i%keys != key }), events)
		}
	}, onSerial)
}
