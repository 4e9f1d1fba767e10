package claypoole_test

import (
	"context"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestSerialRunsEverythingOnTheCallersGoroutine(t *testing.T) {
	eachVariantOn(t, anyVariant, func(t *testing.T, s *trial) {
		seen := map[string]bool{}
		note := func() { seen[goroutineName()] = true }
		opts := []cp.Option{s.priorityBy(func(i int) int { note(); return i })}
		if s.is(hasReader) {
			opts = append(opts, cp.OnDiscard(func(int) { note() }))
		}
		for _, err := range s.start(cp.Serial(), s.itemsThen(5, note), func(_ context.Context, i int) (int, error) {
			note()
			return i, nil
		}, opts...).fallible() {
			assert.NoError(t, err)
			break
		}
		assert.Equal(t, map[string]bool{goroutineName(): true}, seen)
	}, onSerial)
}

func TestSerialFinishesAnEagerStageBeforeTheCallReturns(t *testing.T) {
	eachVariantOn(t, isEager, func(t *testing.T, s *trial) {
		for _, opts := range [][]cp.Option{nil, {cp.WithBuffer(1), cp.WithBacklog(0)}} {
			s := s.another()
			results := s.start(cp.Serial(), s.items(300), secondTask, opts...)
			assert.Equal(t, upTo(300), s.succeeded.all())
			s.assertOver()
			assert.Equal(t, upTo(300), readAll(results).values.all())
		}
	}, onSerial)
}

func TestSerialRunsOneLazyItemForEachResult(t *testing.T) {
	eachVariantOn(t, isLazy, func(t *testing.T, s *trial) {
		readFirstN(s.start(cp.Serial(), s.items(10), echoTask, cp.WithBuffer(5)), 3, func(k int) {
			assert.Equal(t, upTo(k), s.started.all())
			if s.is(hasSource) {
				assert.Equal(t, k, s.pulled.count())
			}
		})
		assert.Equal(t, upTo(3), s.started.all())
		s.assertOver()
	}, onSerial)
}

func TestSerialKeepsAnEagerPanicForTheReader(t *testing.T) {
	eachVariantOn(t, isEager, func(t *testing.T, s *trial) {
		results := s.start(cp.Serial(), s.items(5), onItem(2, panickingTask, echoTask))
		assert.Equal(t, 1, s.logged.count())
		s.assertRaised(errTask, "panickingTask", readFirst(results))
	}, onSerial)
}

func TestSerialStopsTheStageThatFeedsIt(t *testing.T) {
	eachVariantOn(t, hasError, func(_ *testing.T, s *trial) {
		head := s.helper("PMapErr(Seq)")
		head.venue = onPool
		s.assertEndedWith(errTask, s.run(1, head.feeding(), delayed(time.Second, failingTask)))
		head.assertStoppedFeeding()
	}, onSerial)
}

func TestSerialIsCancelledWhileAChannelIsIdle(t *testing.T) {
	eachVariantOn(t, hasError, func(_ *testing.T, s *trial) {
		ch, src := channelOf(0)
		time.AfterFunc(time.Second, func() { s.cancel(errCause) })
		s.assertEndedWith(errCause, s.run(1, src, echoTask))
		s.assertLeftAlone(ch)
	}, onSerial)
}

func TestSerialFeedsAStageThatStops(t *testing.T) {
	eachVariantOn(t, isLazy|hasSource, func(_ *testing.T, s *trial) {
		ch, src := channelOf(0)
		last := s.helper("PMap")
		last.assertComplete(1, readFirst(last.start(cp.NewPool(2), s.start(cp.Serial(), src, echoTask), secondTask)))
		s.assertLeftAlone(ch)
	}, onSerial)
}

func TestSerialDiscardsUnreadResultsWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded journal[int]
		ctx, cancel := context.WithCancel(t.Context())
		_ = cp.PMapErr(ctx, cp.Serial(), func(_ context.Context, i int) (int, error) { return i, nil },
			cpiter.Range(3), cp.OnDiscard(discarded.add))
		cancel()
		synctest.Wait()
		assert.Equal(t, []int{0, 1, 2}, discarded.all())
	})
}

func TestSerialRunsSubmittedWorkOnTheCaller(t *testing.T) {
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

	eachCase(t, pools, func(t *testing.T, newPool func() *cp.Pool) {
		p, caller, ran := newPool(), goroutineName(), 0
		task := func() {
			assert.Equal(t, caller, goroutineName())
			ran++
		}
		job := func(context.Context) error {
			task()
			return nil
		}

		require.NoError(t, p.Go(task))
		require.NoError(t, p.TryGo(task))
		for _, submit := range submitForms {
			submit.must(t, p, job)
		}
		for _, newGroup := range groupKinds {
			newGroup(t.Context(), p).Go(job)
		}
		assert.Equal(t, 2+len(submitForms)+len(groupKinds), ran, "done before any wait")

		for name, stage := range stageForms {
			assert.NoError(t, stage(p, cpiter.Range(3), func(context.Context, int) { task() }), name)
		}
	})
}

// This test is on the real clock, since only there does a stage of fast tasks use timers.
func TestSerialStartsNoGoroutineForFastTasks(t *testing.T) {
	created := func() uint64 {
		sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
		if metrics.Read(sample); sample[0].Value.Kind() == metrics.KindBad {
			t.Skip("this release of Go does not count the goroutines that it has started")
		}
		return sample[0].Value.Uint64()
	}
	collectGarbage() // which starts the collector's
	before := created()
	cp.PDoseq(cp.Serial(), cpiter.Range(300_000), func(int) {})
	assert.LessOrEqual(t, created()-before, uint64(5))
}
