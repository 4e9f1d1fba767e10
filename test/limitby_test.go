package claypoole_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A keyWatch records when each item starts, and how many of each key run at once.
type keyWatch struct {
	key     func(int) int
	running []gauge
	starts  journal[keyStart]
}

type keyStart struct {
	item int
	at   time.Time
}

func newKeyWatch(keys int) *keyWatch {
	return &keyWatch{key: keyModulo(keys), running: make([]gauge, keys)}
}

func (w *keyWatch) around(task work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		w.starts.add(keyStart{i, time.Now()})
		w.running[w.key(i)].enter()
		defer w.running[w.key(i)].leave()
		return task(ctx, i)
	}
}

func (w *keyWatch) peak() (most int) {
	for key := range w.running {
		most = max(most, w.running[key].peak())
	}
	return most
}

// assertSourceOrder goes by the clock, as tasks that start together note it in any order.
func (w *keyWatch) assertSourceOrder(t *testing.T) {
	t.Helper()
	starts := w.starts.all()
	slices.SortFunc(starts, func(a, b keyStart) int { return a.item - b.item })
	latest := map[int]time.Time{}
	for _, start := range starts {
		key := w.key(start.item)
		assert.False(t, start.at.Before(latest[key]), "item %d started before an earlier one of its key", start.item)
		latest[key] = start.at
	}
}

// keyedUnevenTask takes from one to five seconds.
func keyedUnevenTask(_ context.Context, i int) (int, error) {
	time.Sleep(time.Duration(1+i*3%5) * time.Second)
	return i, nil
}

func TestLimitByRunsAtMostNOfAKeyInTheSourcesOrder(t *testing.T) {
	limits := map[string]int{"one": 1, "three": 3}
	eachShapedCase(t, limits, takesSingles, func(t *testing.T, s *trial, n int) {
		watch := newKeyWatch(2)
		s.assertComplete(30, s.run(8, s.items(30), watch.around(keyedUnevenTask), cp.LimitBy(watch.key, n)))
		watch.assertSourceOrder(t)
		if s.venue.name != onSerial.name {
			assert.Equal(t, n, watch.peak())
			assert.Equal(t, 2*n, s.running.peak(), "the keys run side by side")
		}
	}, onSubpool, onSerial)
}

func TestLimitByKeepsAKeysOrderAgainstPriorities(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		watch := newKeyWatch(3)
		opts := []cp.Option{cp.LimitBy(watch.key, 1), cp.PriorityBy(itself), cp.WithBuffer(8)}
		s.assertComplete(18, s.run(2, s.items(18), watch.around(secondTask), opts...))
		watch.assertSourceOrder(t)
		assert.Equal(t, 1, watch.peak())
	})
}

func TestLimitByLetsDistinctKeysAllRunAtOnce(t *testing.T) {
	type address struct {
		host string
		port int
	}
	const n = 64
	keys := map[string]cp.Option{
		"numbers": cp.LimitBy(func(i int) int { return i << 16 }, 1),
		"structs": cp.LimitBy(func(i int) address { return address{strconv.Itoa(i / 8), i % 8} }, 1),
	}
	eachShapedCase(t, keys, hasFallibleSource, func(t *testing.T, s *trial, limit cp.Option) {
		s.assertComplete(n, s.run(n, s.items(n), secondTask, limit))
		assert.Equal(t, time.Second, s.elapsed())
	})
}

func TestLimitByFinishesWithAKeyThatIsNotEqualToItself(t *testing.T) {
	eachShaped(t, hasFallibleSource, func(_ *testing.T, s *trial) {
		s.assertComplete(10, s.run(2, s.items(10), secondTask, cp.LimitBy(func(int) float64 { return math.NaN() }, 1)))
	})
}

func TestLimitByGoesOnPastAHotKey(t *testing.T) {
	const hot, n = 50, 60
	eachShaped(t, runsAhead|takesSingles, func(t *testing.T, s *trial) {
		gate := make(chan struct{})
		key := func(i int) int { return max(i, hot-1) }
		r := s.begin(2, s.items(n), onItem(0, heldTask(gate), secondTask), cp.LimitBy(key, 1))
		time.Sleep(time.Minute)
		assert.ElementsMatch(t, append(upTo(n)[hot:], 0), s.started.all())
		close(gate)
		s.assertComplete(n, r)
	}, onSubpool)
}

func TestLimitByStartsAnItemWhoseKeyIsFreeAheadOfLaterOnes(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		key := func(i int) int { return max(i, 1) } // Only items 0 and 1 share one.
		s.assertComplete(5, s.run(2, s.items(5), sleepingTask(1, 1, 10, 1, 1), cp.LimitBy(key, 1), cp.WithBuffer(8)))
		assert.Equal(t, []int{1, 3, 4}, s.started.all()[2:])
	})
}

func TestLimitByStartsNoLaterItemOfAKeyThatFailed(t *testing.T) {
	slowToGiveUp := cp.OnError(func(_ int, err *cp.ItemError) error {
		time.Sleep(time.Second)
		return err
	})
	for name, c := range map[string]struct {
		needs trait
		task  work[int]
		opts  []cp.Option
	}{
		"error":                      {hasError, failingTask, nil},
		"error after OnError":        {hasError, failingTask, []cp.Option{slowToGiveUp}},
		"panic":                      {takesSingles, panickingTask, nil},
		"panic with ContinueOnError": {hasError, panickingTask, []cp.Option{cp.ContinueOnError()}},
	} {
		t.Run(name, func(t *testing.T) {
			eachShaped(t, c.needs, func(t *testing.T, s *trial) {
				// Item 0 has a key to itself, and keeps the stage alive after the failure.
				key := func(i int) int { return min(i, 1) }
				task := onItem(0, delayed(time.Minute, echoTask), onItem(1, delayed(time.Second, c.task), echoTask))
				r := s.run(4, s.items(5), task, slices.Concat(c.opts, s.hooks(), []cp.Option{cp.LimitBy(key, 1)})...)
				assert.ErrorIs(t, r.failure(), errTask)
				assert.ElementsMatch(t, []int{0, 1}, s.started.all())
				assert.ElementsMatch(t, []int{2, 3, 4}, s.skipped.all())
			})
		})
	}
}

func TestLimitByGoesOnWithAKeyIfTheStageGoesOnAfterErrors(t *testing.T) {
	options := map[string]cp.Option{"ContinueOnError": cp.ContinueOnError(), "OnError": cp.OnError(dealWithError)}
	eachShapedCase(t, options, hasError, func(t *testing.T, s *trial, goOn cp.Option) {
		task := delayed(time.Second, onItem(1, failingTask, echoTask))
		s.assertDelivered([]int{0, 2, 3}, s.run(4, s.items(4), task, cp.LimitBy(sameKey, 1), goOn))
		assert.Equal(t, upTo(4), s.started.all())
	}, onSerial)
}

func TestLimitByStillRunsParkedItemsThatComeBeforeAFailure(t *testing.T) {
	eachShaped(t, isOrdered|hasError, func(t *testing.T, s *trial) {
		key := func(i int) bool { return i == 3 }
		r := s.run(4, s.items(6), onItem(3, failingTask, secondTask), cp.LimitBy(key, 1))
		s.assertDelivered(upTo(3), r)
		assert.Equal(t, []error{errTask}, r.errs)
		assert.ElementsMatch(t, upTo(4), s.started.all())
	})
}

func TestLimitByFinishesParkedItemsBeforeTheSourcesError(t *testing.T) {
	eachShaped(t, hasFallibleSource, func(t *testing.T, s *trial) {
		r := s.run(4, itemsThenSourceError(3), secondTask, cp.LimitBy(sameKey, 1))
		s.assertDelivered(upTo(3), r)
		assert.Equal(t, []error{errSource}, r.errs)
	}, onSerial)
}

func TestLimitByGivesParkedItemsToOnSkip(t *testing.T) {
	eachShapedEnding(t, anyVariant, func(t *testing.T, s *trial, cut shapedCut) {
		r := cut(8, s.items(8), lingeringTask, append(s.hooks(), cp.LimitBy(keyModulo(2), 1))...)
		s.assertOver()
		s.assertAccounted(r.values.all())
		assert.Subset(t, s.skipped.all(), []int{3, 4, 5, 6, 7})
	})
}

func TestLimitByRunsParkedItemsDuringAGracefulStop(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		p := s.newPool(4)
		r := beginReading(s.start(p, s.items(4), secondTask, cp.LimitBy(sameKey, 1)), keepReading)
		synctest.Wait()
		p.StopAndWait()
		assert.Equal(t, upTo(4), s.succeeded.all())
		s.assertComplete(4, r)
	}, onSubpool)
}

func TestLimitBySkipsParkedItemsOnAnAbort(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		p := s.newPool(4)
		opts := append(s.hooks(), cp.LimitBy(sameKey, 1))
		r := beginReading(s.start(p, s.items(4), secondTask, opts...), keepReading)
		synctest.Wait()
		assert.Error(t, p.Shutdown(endedContext()))
		assert.ErrorIs(t, r.wait().failure(), cp.ErrPoolStopped)
		assert.ElementsMatch(t, []int{1, 2, 3}, s.skipped.all())
	}, onSubpool)
}

func TestLimitByRaisesAPanicOfItsKey(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		key := func(i int) int {
			if i == 2 {
				panic(errTask)
			}
			return 0
		}
		r := s.run(4, s.endless(), secondTask, append(s.hooks(), cp.LimitBy(key, 1))...)
		assertOptionPanic(t, s, r)
		s.assertOver()
		s.assertAccounted(r.values.all())
	})
}

func TestLimitByRaisesThePanicOfAKeyThatCannotBeCompared(t *testing.T) {
	eachShaped(t, takesSingles, func(t *testing.T, s *trial) {
		r := s.run(2, s.items(3), secondTask, cp.LimitBy(func(i int) any { return []int{i} }, 1))
		assert.IsType(t, &cp.PanicError{}, r.panicked)
		s.assertOver()
	})
}

func TestLimitByEndsNearTheIdealTimeWithAHotKey(t *testing.T) {
	// The hot key alone keeps one slot busy from start to end, so any time that
	// it spends idle is lost for good.
	const size, n = 8, 4000
	const ideal = n / size * time.Second
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(n)
	key := func(i int) int {
		if shuffled[i] < n/8 {
			return -1
		}
		return i % 1000
	}
	eachShaped(t, runsAhead|hasFallibleSource, func(t *testing.T, s *trial) {
		s.assertComplete(n, s.run(size, s.items(n), secondTask, cp.LimitBy(key, 1)))
		ratio := float64(s.elapsed()) / float64(ideal)
		t.Logf("%v against an ideal of %v: %.3f times", s.elapsed(), ideal, ratio)
		assert.LessOrEqual(t, ratio, 1.15)
	})
}

func TestLimitByKeepsThePriorityOfItsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started journal[string]
		p := cp.NewPool(1)
		resume := p.Pause()
		assert.NoError(t, p.Go(func() { started.add("other") }))
		time.AfterFunc(time.Second, resume)
		cp.PDoseq(p.WithPriority(1), cpiter.Range(1), func(int) { started.add("stage") }, cp.LimitBy(sameKey, 1))
		p.StopAndWait()
		assert.Equal(t, []string{"stage", "other"}, started.all())
	})
}
