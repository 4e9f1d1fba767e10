package claypoole_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/lazy"
)

func TestMapsProcessEveryInputOnce(t *testing.T) {
	eachVariantAndSerial(t, anyVariant, func(t *testing.T, s *trial) {
		for _, size := range []int{1, 3, cp.Unlimited} {
			for _, n := range []int{0, 1, 2, 7, 40} {
				s := s.another()
				s.assertComplete(n, s.run(size, s.items(n), echoTask, s.hooks()...))
				s.assertOver()
				assert.Equal(t, n, s.started.count())
				assert.Zero(t, s.skipped.count()+s.discarded.count(), "hook calls")
			}
		}
	})
}

func TestMapsDeliverEachResultAsSoonAsOrderAllows(t *testing.T) {
	eachVariant(t, hasReader, func(t *testing.T, s *trial) {
		var seconds []float64
		r := readFirstN(s.start(s.newPool(4), s.items(4), sleepingTask(2, 1, 4, 3)), 4, func(int) {
			seconds = append(seconds, s.elapsed().Seconds())
		})
		if s.is(isOrdered) {
			assert.Equal(t, []int{0, 1, 2, 3}, r.values.all())
			assert.Equal(t, []float64{2, 2, 4, 4}, seconds)
		} else {
			assert.Equal(t, []int{1, 0, 3, 2}, r.values.all())
			assert.Equal(t, []float64{1, 2, 3, 4}, seconds)
		}
	})
}

func TestMapsKeepCompletionOrderWhileUnread(t *testing.T) {
	eachVariant(t, isEager|isUnordered, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(4), s.items(4), sleepingTask(2, 1, 4, 3))
		time.Sleep(time.Minute)
		assert.Equal(t, []int{1, 0, 3, 2}, readAll(results).values.all())
	})
}

func TestMapsGivePairsToTheBodyIntact(t *testing.T) {
	p, words := cp.NewPool(2), slices.All([]string{"a", "b", "c"})
	label := func(i int, word string) string { return fmt.Sprint(word, i) }
	want := []string{"a0", "b1", "c2"}

	assert.Equal(t, want, slices.Collect(cp.PFor2(p, words, label)))
	assert.Equal(t, want, slices.Collect(lazy.PFor2(p, words, label)))
	assert.Equal(t, want, slices.Sorted(cp.UPFor2(p, words, label)))
	assert.Equal(t, want, slices.Sorted(lazy.UPFor2(p, words, label)))

	got := make([]string, len(want))
	cp.PDoseq2(p, words, func(i int, word string) { got[i] = label(i, word) })
	assert.Equal(t, want, got)
}

func TestMapsTreatAnErrorInAPairAsData(t *testing.T) {
	pairs := maps.All(map[int]error{1: errSource})
	results := cp.PFor2(cp.NewPool(1), pairs, func(_ int, err error) error { return err })
	assert.Equal(t, []error{errSource}, slices.Collect(results))
}

func TestMapsTakeAnySourceOfTheRightShape(t *testing.T) {
	type named func(func(int) bool)
	type namedFallible func(func(int, error) bool)
	literal := func(yield func(int) bool) { yield(7) }
	fallibleLiteral := func(yield func(int, error) bool) { yield(7, nil) }

	ctx, p := t.Context(), cp.NewPool(2)
	for _, results := range []iter.Seq2[int, error]{
		cp.PMapErr(ctx, p, echoTask, literal),
		cp.PMapErr(ctx, p, echoTask, named(literal)),
		cp.PMapErr(ctx, p, echoTask, fallibleLiteral),
		cp.PMapErr(ctx, p, echoTask, namedFallible(fallibleLiteral)),
	} {
		assert.Equal(t, map[int]error{7: nil}, maps.Collect(results))
	}
}

func TestMapsWithholdNothingForALaterPull(t *testing.T) {
	eachVariant(t, hasSource, func(_ *testing.T, s *trial) {
		seen := make(chan struct{})
		lockstep := plainStream(func(yield func(int) bool) {
			for i := 0; i < 20 && yield(i); i++ {
				<-seen
			}
		})
		task, body := work[int](echoTask), keepReading
		if s.is(isDoseq) {
			task = func(_ context.Context, i int) (int, error) { seen <- struct{}{}; return i, nil }
		} else {
			body = func(int) bool { seen <- struct{}{}; return true }
		}
		s.assertComplete(20, beginReading(s.start(s.newPool(4), lockstep, task), body))
	})
}

func TestMapsWaitForASourceThatOutlastsItsTasks(t *testing.T) {
	eachVariantAndSerial(t, hasSource, func(t *testing.T, s *trial) {
		s.assertComplete(3, s.run(3, s.itemsThen(3, func() { time.Sleep(time.Hour) }), echoTask))
		assert.Equal(t, time.Hour, s.elapsed())
	})
}

func TestMapsKeepDriverTasksAndReaderApart(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		var driver string
		var workers journal[string]
		reader := goroutineName()
		src := s.itemsThen(10, func() { driver = goroutineName() })
		results := s.start(s.newPool(2), src, func(_ context.Context, i int) (int, error) {
			workers.add(goroutineName())
			return i, nil
		})
		for _, err := range results.fallible() {
			assert.NoError(t, err)
			assert.Equal(t, reader, goroutineName())
		}
		assert.NotContains(t, workers.all(), driver)
		if s.is(hasReader) {
			assert.NotEqual(t, reader, driver)
		}
	})
}

func TestMapsChainOnAPoolOfOne(t *testing.T) {
	eachVariantAndSerial(t, hasSource, func(_ *testing.T, s *trial) {
		for _, v := range variantsWith[int](hasReader | isOrdered) {
			first, last, p := s.helper(v.name), s.another(), s.newPool(1)
			last.assertComplete(8, readAll(last.start(p, first.start(p, first.items(8), echoTask), echoTask)))
		}
	})
}

func TestMapsLetTheLoopBodyUseThePool(t *testing.T) {
	eachVariant(t, hasReader, func(_ *testing.T, s *trial) {
		p := s.newPool(1)
		s.assertComplete(5, beginReading(s.start(p, s.items(5), echoTask), func(int) bool {
			ran := make(chan bool)
			return p.Go(func() { ran <- true }) == nil && <-ran
		}))
	})
}

func TestMapsFillEverySlot(t *testing.T) {
	eachVariant(t, anyVariant, func(_ *testing.T, s *trial) {
		for _, n := range []int{1, 2, 5, 64} {
			s := s.another()
			var arrived sync.WaitGroup
			arrived.Add(n)
			s.assertComplete(n, s.run(n, s.items(n), func(_ context.Context, i int) (int, error) {
				arrived.Done()
				arrived.Wait()
				return i, nil
			}))
		}
	})
}

func TestMapsWorkPastASlowItem(t *testing.T) {
	eachVariant(t, runsAhead, func(t *testing.T, s *trial) {
		s.assertComplete(61, s.run(2, s.items(61), onItem(0, delayed(time.Minute, echoTask), secondTask)))
		assert.Equal(t, time.Minute, s.elapsed())
	})
}

func TestMapsTakeFiveSecondsForSleepsOf4321(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		s.assertComplete(4, s.run(2, s.items(4), sleepingTask(4, 3, 2, 1)))
		assert.Equal(t, 5*time.Second, s.elapsed())
	})
}

func TestMapsShareThePoolsLimit(t *testing.T) {
	eachVariant(t, anyVariant, func(t *testing.T, s *trial) {
		for _, size := range []int{1, 3} {
			// Recording through all, as well as each stage's own trial, sums the stages.
			all, p := s.another(), s.newPool(size)
			var stages sync.WaitGroup
			for range 6 {
				s := s.another()
				stages.Go(func() { s.assertComplete(8, readAll(s.start(p, s.items(8), all.recorded(secondTask)))) })
			}
			stages.Wait()
			assert.Equal(t, size, all.running.peak())
			assert.Equal(t, time.Duration(6*8/size)*time.Second, all.elapsed())
		}
	})
}

func TestMapsStartTasksInInputOrder(t *testing.T) {
	eachVariantAndSerial(t, anyVariant, func(t *testing.T, s *trial) {
		s.assertComplete(50, s.run(1, s.items(50), echoTask))
		assert.Equal(t, upTo(50), s.started.all())
	})
}

func TestMapsAcceptASourceThatLocksItsThread(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		locked := func(s *trial) stream[int] {
			return plainStream(func(yield func(int) bool) {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				s.items(20).plain()(yield)
			})
		}
		s.assertComplete(20, s.run(2, locked(s), echoTask))

		s = s.another()
		assert.NoError(t, readFirst(s.start(s.newPool(2), locked(s), secondTask)).failure())
		s.assertOver()
	})
}

func TestMapsThatAreEagerPanicOnASecondLoop(t *testing.T) {
	for name, firstLoop := range map[string]func(stream[int]) *reading{"ended": readAll, "left": readFirst} {
		t.Run(name, func(t *testing.T) {
			eachVariantAndSerial(t, isEager, func(t *testing.T, s *trial) {
				results := s.start(s.newPool(2), s.items(3), echoTask)
				assert.NoError(t, firstLoop(results).failure())

				second := readAll(results)
				assert.Empty(t, second.turns)
				assert.Regexp(t, `^claypoole:.*slices\.Collect`, second.panicked)
				assert.Regexp(t, `lazy`, second.panicked)
			})
		})
	}
}

func TestMapsSurviveASecondLoopDuringTheFirst(t *testing.T) {
	eachVariant(t, isEager, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(6), secondTask)
		first := beginReading(results, keepReading)
		synctest.Wait()
		assert.NotNil(t, readAll(results).panicked)
		s.assertComplete(6, first)
	})
}
