package claypoole_test

import (
	"context"
	"iter"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

func TestEagerWorkGetsDoneUnread(t *testing.T) {
	eachVariantAndSerial(t, isEager, func(t *testing.T, s *trial) {
		const n = 600 // more than twice the largest backlog
		results := s.start(s.newPool(2), s.items(n), echoTask)
		synctest.Wait()
		assert.Equal(t, n, s.succeeded.count())
		s.assertOver()
		s.assertComplete(n, readAll(results))
	})
}

func TestEagerResultsNeedNeverBeRead(t *testing.T) {
	eachVariant(t, isEager, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		s.start(p, s.items(10), secondTask)
		p.StopAndWait()
		assert.Equal(t, 10, s.succeeded.count())
	})
}

// In fixedBacklogs the limit is buffer + backlog.
var fixedBacklogs = []limitCase{
	{"backlog of 10", 2, []cp.Option{cp.WithBacklog(10)}, 4 + 10},
	{"backlog of 300", 2, []cp.Option{cp.WithBacklog(300)}, 4 + 300},
	{"no backlog", 2, []cp.Option{cp.WithBacklog(0)}, 4},
}

// In defaultBacklogs the limit is the buffer, from which the bounds follow.
var defaultBacklogs = []limitCase{
	{"small buffer", 2, nil, 4},
	{"large buffer", 2, []cp.Option{cp.WithBuffer(33)}, 33},
	{"large pool", 17, nil, 34},
}

// mostAhead is the most items that can be pulled and undelivered by default.
func mostAhead(buffer int) int { return buffer + max(256, 8*buffer) }

func TestBacklogByDefaultStaysSmallBehindASlowReader(t *testing.T) {
	eachLimit(t, defaultBacklogs, isEager, func(t *testing.T, s *trial, c limitCase) {
		readFirstN(s.start(s.newPool(c.size), s.endless(), secondTask, c.opts...), 40, func(delivered int) {
			time.Sleep(time.Hour)
			assert.GreaterOrEqual(t, s.pulled.count()-delivered, 2*c.limit)
			assert.LessOrEqual(t, s.pulled.count()-delivered, 4*c.limit)
		})
		s.assertOver()
	})
}

func TestBacklogByDefaultIsBoundedBehindASlowFirstItem(t *testing.T) {
	eachLimit(t, defaultBacklogs, isEager|isOrdered, func(t *testing.T, s *trial, c limitCase) {
		n := mostAhead(c.limit) + 10
		r := s.begin(c.size, s.items(n), onItem(0, delayed(2*time.Hour, echoTask), secondTask), c.opts...)
		time.Sleep(time.Hour)
		assert.GreaterOrEqual(t, s.pulled.count(), 2*c.limit)
		assert.LessOrEqual(t, s.pulled.count(), mostAhead(c.limit))
		s.assertComplete(n, r)
	})
}

func TestBacklogByDefaultLetsFewResourcesWaitForASlowStage(t *testing.T) {
	const size, buffer = 64, 128
	eachVariantOn(t, isEager|hasSource, func(t *testing.T, s *trial) {
		var open gauge
		opened := s.start(s.newPool(size), s.endless(), func(_ context.Context, i int) (int, error) {
			time.Sleep(time.Millisecond)
			open.enter()
			return i, nil
		})
		last := s.helper("PDoseqErr(Seq2)")
		last.assertEndedWith(errTask, last.run(1, opened, onItem(30, failingTask, func(ctx context.Context, i int) (int, error) {
			defer open.leave()
			return secondTask(ctx, i)
		})))
		// The later stage holds 2 items, and its driver one more.
		assert.LessOrEqual(t, open.peak(), 4*buffer+3)
	}, onPool)
}

func TestBacklogBoundsPullsAheadOfASlowReader(t *testing.T) {
	eachLimit(t, fixedBacklogs, isEager, func(t *testing.T, s *trial, c limitCase) {
		readFirstN(s.start(s.newPool(c.size), s.endless(), secondTask, c.opts...), 6, func(delivered int) {
			time.Sleep(time.Hour)
			assert.Equal(t, c.limit, s.pulled.count()-delivered)
		})
		s.assertOver()
	})
}

func TestBacklogBoundsPullsBehindASlowFirstItem(t *testing.T) {
	eachLimit(t, fixedBacklogs, isEager|isOrdered, func(t *testing.T, s *trial, c limitCase) {
		n := c.limit + 10
		r := s.begin(c.size, s.items(n), onItem(0, delayed(2*time.Hour, echoTask), secondTask), c.opts...)
		time.Sleep(time.Hour)
		assert.Equal(t, c.limit, s.pulled.count())
		s.assertComplete(n, r)
	})
}

func TestBacklogBoundsPullsAheadOfASlowLaterStage(t *testing.T) {
	eachVariantOn(t, hasSource, func(t *testing.T, s *trial) {
		gate, first := make(chan struct{}), s.helper("PMap")
		r := s.begin(2, first.start(first.newPool(2), first.items(300), secondTask), heldTask(gate))
		time.Sleep(time.Hour)
		// The later stage holds at most 4 items, and its driver one more.
		assert.LessOrEqual(t, first.pulled.count(), mostAhead(4)+5)
		close(gate)
		s.assertComplete(300, r)
	}, onPool)
}

func TestBacklogThatWasSetHoldsUnread(t *testing.T) {
	eachVariant(t, isEager|hasSource, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(30), echoTask, cp.WithBacklog(5))
		synctest.Wait()
		assert.Equal(t, 4+5, s.pulled.count())
		s.assertComplete(30, readAll(results))
	})
}

func TestBacklogThatIsUnlimitedNeverPauses(t *testing.T) {
	eachVariant(t, isEager|hasSource, func(t *testing.T, s *trial) {
		readFirstN(s.start(s.newPool(2), s.items(600), secondTask, cp.WithBacklog(cp.Unlimited)), 1, func(int) {
			time.Sleep(time.Hour)
		})
		assert.Equal(t, 600, s.succeeded.count())
	})
}

func TestBacklogBeginsToHoldWhenALateLoopBegins(t *testing.T) {
	eachVariant(t, isEager|hasSource, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(500), secondTask)
		synctest.Sleep(200 * time.Second)
		pulled := s.pulled.count()
		assert.Greater(t, pulled, mostAhead(4))

		s.assertComplete(500, readFirstN(results, 500, func(k int) {
			if k == 1 {
				time.Sleep(time.Hour)
				assert.Equal(t, pulled, s.pulled.count())
			}
		}))
	})
}

func TestBacklogDoesNotHoldBackPDoseq(t *testing.T) {
	eachVariant(t, isDoseq, func(t *testing.T, s *trial) {
		r := s.begin(2, s.items(600), onItem(0, secondTask, echoTask))
		assert.Equal(t, 599, s.succeeded.count())
		s.assertComplete(600, r)
	})
}

func TestBacklogHoldsOnceAStageIsGivenToAnEagerOne(t *testing.T) {
	const n = 2000
	eachVariantOn(t, isEager|takesSingles, func(t *testing.T, s *trial) {
		// The first stage is let go as soon as the second has been called, which
		// may be long before the second's driver first runs.
		var chained atomic.Bool
		gate, first := make(chan struct{}), s.helper("PMap")
		if s.is(hasFallibleSource) {
			first = s.helper("PMapErr(Seq)")
		}
		src := plainStream(cpiter.Filter(first.items(n).plain(), func(int) bool {
			for !chained.Load() {
				runtime.Gosched()
			}
			return true
		}))
		results := s.start(s.newPool(2), first.start(first.newPool(2), src, echoTask), heldTask(gate))
		chained.Store(true)
		synctest.Wait()
		assert.LessOrEqual(t, first.pulled.count(), mostAhead(4)+5)
		close(gate)
		assert.NoError(t, readFirst(results).failure())
	}, onPool)
}

func TestBacklogHoldsOnBothSidesOfAZip(t *testing.T) {
	const n = 400
	readers := map[string]func(iter.Seq2[int, int]) iter.Seq[int]{
		"a loop": firstsOf[int, int],
		"a stage": func(pairs iter.Seq2[int, int]) iter.Seq[int] {
			return cp.PFor2(cp.NewPool(2), pairs, func(a, _ int) int { return a })
		},
	}
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			eachVariantOn(t, isEager|isOrdered|hasSource|hasNoError, func(t *testing.T, s *trial) {
				other := s.another()
				side := func(s *trial) iter.Seq[int] {
					task := onItem(0, delayed(2*time.Hour, echoTask), secondTask)
					return cpiter.Map(s.start(s.newPool(2), s.items(n), task).plain(), itself)
				}
				r := beginReading(plainStream(read(cpiter.Zip(side(s), side(other)))), keepReading)
				time.Sleep(time.Hour)
				assert.LessOrEqual(t, s.pulled.count(), mostAhead(4))
				assert.LessOrEqual(t, other.pulled.count(), mostAhead(4))
				s.assertComplete(n, r)
			}, onPool)
		})
	}
}

func TestBacklogDoesNotHoldForGlueOrALazyStageWithNoLoop(t *testing.T) {
	const n = 600
	eachVariantOn(t, isEager|hasNoError, func(_ *testing.T, s *trial) {
		p := s.newPool(2)
		results := lazy.PMap(p, itself, cpiter.Filter(s.start(p, s.items(n), secondTask).plain(), keepAll))
		time.Sleep(time.Hour)
		s.assertOver()
		assert.Equal(s.t, n, s.succeeded.count())
		s.assertComplete(n, readAll(plainStream(results)))
	}, onPool)
}

func TestBacklogThatWasSetHoldsAnAbandonedStageUntilItIsCancelled(t *testing.T) {
	eachVariantOn(t, isEager|hasError, func(t *testing.T, s *trial) {
		s.start(s.newPool(2), s.endless(), echoTask, append(s.hooks(), cp.WithBacklog(5))...)
		synctest.Wait()
		collectGarbage()
		assert.Equal(t, 4+5, s.pulled.count())

		s.cancel(errCause)
		time.Sleep(time.Second)
		s.assertOver()
		s.assertAccounted(nil)
	}, onPool)
}

func TestBacklogByDefaultStopsGrowingAtAbout64MiB(t *testing.T) {
	const n, size, buffer = 90, 2 << 20, 8
	for _, name := range []string{"PMap", "PMapErr(Seq)"} {
		runInBubble(t, name, func(t *testing.T) {
			var made atomic.Int32
			src := cpiter.Map(cpiter.Range(n), func(i int) []byte { return []byte{byte(i)} })
			results := bulkyVariant(name).call(stageArgs[[]byte]{t.Context(), cp.NewPool(4), plainStream(src),
				func(_ context.Context, item []byte) ([]byte, error) {
					if time.Sleep(time.Second); item[0] == 0 {
						time.Sleep(time.Hour)
						assert.LessOrEqual(t, int(made.Load()), buffer+2*(64<<20)/size, "results behind the first")
					}
					made.Add(1)
					return make([]byte, size), nil
				}, nil})
			for _, err := range results.fallible() {
				assert.NoError(t, err)
				break
			}
		})
	}
}

// On the real clock, with no collection to slow them, large results take only microseconds to make.
func TestBacklogByDefaultStopsGrowingWhenResultsTurnLarge(t *testing.T) {
	const small, n, size, buffer = 40, 100, 8 << 20, 8
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var large atomic.Int32
	for range cp.PMap(cp.NewPool(4), func(i int) []byte {
		if i == 0 {
			time.Sleep(300 * time.Millisecond)
			assert.LessOrEqual(t, int(large.Load()), buffer+2*(64<<20)/size, "large results behind the first")
		}
		if i < small {
			return nil
		}
		large.Add(1)
		return make([]byte, size)
	}, cpiter.Range(n)) {
		break
	}
	runtime.GC()
}

func TestBacklogByDefaultDoesNotTakeTheGarbageOfAWholeBufferForOneResult(t *testing.T) {
	defer runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		const size, buffer = 64, 128
		var made atomic.Int32
		var garbage atomic.Pointer[[]byte]
		unrelated := make([]byte, 256<<20)
		for range cp.PMap(cp.NewPool(size), func(i int) int {
			if time.Sleep(time.Second); i == 0 {
				time.Sleep(time.Hour)
				assert.Greater(t, int(made.Load()), 2*buffer, "results behind the first")
			}
			garbage.Store(new(make([]byte, 128<<10)))
			made.Add(1)
			return i
		}, cpiter.Count()) {
			break
		}
		runtime.KeepAlive(unrelated)
	})
}

func TestBacklogByDefaultShrinksForHugeResults(t *testing.T) {
	const size, buffer = 40 << 20, 8
	for _, name := range []string{"PMap", "UPMapErr(Seq)"} {
		runInBubble(t, name, func(t *testing.T) {
			defer runtime.GC()
			var made atomic.Int32
			src := cpiter.Map(cpiter.Count(), func(int) []byte { return nil })
			results := bulkyVariant(name).call(stageArgs[[]byte]{t.Context(), cp.NewPool(4), plainStream(src),
				func(context.Context, []byte) ([]byte, error) {
					time.Sleep(time.Second)
					made.Add(1)
					return make([]byte, size), nil
				}, nil})
			for _, err := range results.fallible() {
				assert.NoError(t, err)
				time.Sleep(time.Hour)
				break
			}
			assert.Equal(t, buffer+1, int(made.Load()), "a buffer of them, beyond the one that the loop has")
		})
	}
}

func TestBacklogHoldsForAStageThatGlueHasNotPulledFromYet(t *testing.T) {
	eachVariant(t, isEager|hasSource|hasNoError, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(1000), secondTask).plain()
		pairs := 0
		for range cpiter.Zip(arrivingAt(3600), cpiter.Flatten(cpiter.Batch(results, 1, 0))) {
			pairs++
		}
		assert.Equal(t, 1, pairs)
		assert.Less(t, s.pulled.count(), 2*mostAhead(4))
	})
}
