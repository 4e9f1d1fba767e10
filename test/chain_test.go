package claypoole_test

import (
	"context"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// feeding starts a stage that gives item 0 at once and then lingers, so that
// whoever reads it is blocked in the library when the stop comes.
func (s *trial) feeding() stream[int] {
	return s.start(s.newPool(2), s.items(50), onItem(0, echoTask, lingeringTask), s.hooks()...)
}

// assertStoppedFeeding checks a stage begun by feeding, whose reader stopped after a second.
func (s *trial) assertStoppedFeeding() {
	s.t.Helper()
	s.assertOver()
	s.assertAccounted([]int{0})
	assert.ElementsMatch(s.t, upTo(3), s.started.all())
	assert.InDelta(s.t, s.lingering(), s.elapsed(), float64(time.Microsecond))
}

// A link joins two stages through the library's own glue, and passes on every
// item as it is.
type link struct {
	name  string
	needs trait // of the later stage, if it is to read the link with no wrapper between
	join  func(stream[int]) stream[int]
}

func plainLink(name string, join func(iter.Seq[int]) iter.Seq[int]) link {
	return link{name, anyVariant, func(in stream[int]) stream[int] { return plainStream(join(in.plain())).glued() }}
}

func fallibleLink(name string, join func(iter.Seq2[int, error]) iter.Seq2[int, error]) link {
	return link{name, hasFallibleSource, func(in stream[int]) stream[int] {
		return fallibleStream(join(in.glued().fallible()))
	}}
}

// pairLink keeps the second of each pair. That takes a stage, as no glue does it.
func pairLink(name string, join func(iter.Seq[int]) iter.Seq2[int, int]) link {
	return plainLink(name, func(in iter.Seq[int]) iter.Seq[int] {
		return lazy.PFor2(cp.NewPool(1), join(in), func(_, v int) int { return v }, cp.WithBuffer(0))
	})
}

func keepAll(int) bool { return true }

var chainLinks = []link{
	{"direct", anyVariant, stream[int].glued},
	plainLink("Map", func(in iter.Seq[int]) iter.Seq[int] { return cpiter.Map(in, itself) }),
	plainLink("Take", func(in iter.Seq[int]) iter.Seq[int] { return cpiter.Take(in, 100) }),
	plainLink("Filter", func(in iter.Seq[int]) iter.Seq[int] { return cpiter.Filter(in, keepAll) }),
	plainLink("Batch", func(in iter.Seq[int]) iter.Seq[int] { return cpiter.Flatten(cpiter.Batch(in, 1, 0)) }),
	plainLink("timed Batch", func(in iter.Seq[int]) iter.Seq[int] {
		return cpiter.Flatten(cpiter.Batch(in, 5, time.Nanosecond))
	}),
	fallibleLink("FilterErr", func(in iter.Seq2[int, error]) iter.Seq2[int, error] {
		return cpiter.FilterErr(in, keepAll)
	}),
	fallibleLink("timed BatchErr", func(in iter.Seq2[int, error]) iter.Seq2[int, error] {
		return cpiter.FlattenErr(cpiter.BatchErr(in, 5, time.Nanosecond))
	}),
	fallibleLink("MapErr", func(in iter.Seq2[int, error]) iter.Seq2[int, error] {
		return cpiter.MapErr(in, func(i int) (int, error) { return i, nil })
	}),
	fallibleLink("TakeErr", func(in iter.Seq2[int, error]) iter.Seq2[int, error] { return cpiter.TakeErr(in, 100) }),
	fallibleLink("UntilErr", func(in iter.Seq2[int, error]) iter.Seq2[int, error] {
		return cpiter.UntilErr(context.Background(), in)
	}),
	pairLink("Enumerate", cpiter.Enumerate),
	pairLink("Zip first", func(in iter.Seq[int]) iter.Seq2[int, int] { return cpiter.Zip(in, cpiter.Count()) }),
	pairLink("Zip second", func(in iter.Seq[int]) iter.Seq2[int, int] { return cpiter.Zip(cpiter.Count(), in) }),
	pairLink("Nest outer", func(in iter.Seq[int]) iter.Seq2[int, int] {
		return cpiter.Nest(in, func(i int) iter.Seq[int] { return slices.Values([]int{i}) })
	}),
	pairLink("Nest inner", func(in iter.Seq[int]) iter.Seq2[int, int] {
		return cpiter.Nest(cpiter.Range(1), func(int) iter.Seq[int] { return in })
	}),
}

func eachLink(t *testing.T, want trait, test func(*testing.T, *trial, link)) {
	for _, l := range chainLinks {
		t.Run(l.name, func(t *testing.T) {
			eachVariantOn(t, want, func(t *testing.T, s *trial) { test(t, s, l) }, onPool)
		})
	}
}

// eachLinkInto is eachLink for the variants that can read the link directly.
func eachLinkInto(t *testing.T, want trait, test func(*testing.T, *trial, link)) {
	for _, l := range chainLinks {
		t.Run(l.name, func(t *testing.T) {
			eachVariantOn(t, want|l.needs, func(t *testing.T, s *trial) { test(t, s, l) }, onPool)
		})
	}
}

func TestStopOfAnyKindReachesTheHeadOfAChain(t *testing.T) {
	eachEnding(t, anyVariant, func(t *testing.T, s *trial, run cutShort) {
		head, eager, deferred := s.helper("PMapErr(Seq)"), s.helper("UPMap"), s.helper("lazy.PMapErr(Seq2)")
		results := eager.start(eager.newPool(2), head.feeding(), echoTask)
		run(2, deferred.start(deferred.newPool(2), results.glued(), echoTask))
		head.assertStoppedFeeding()
		assert.Empty(t, slices.Concat(head.handled.all(), eager.handled.all(), deferred.handled.all()))
	})
}

func TestStopReachesAnyVariantThroughGlue(t *testing.T) {
	eachLink(t, hasReader, func(t *testing.T, s *trial, l link) {
		last := s.helper("PMapErr(Seq2)")
		r := readFirst(last.start(last.newPool(2), l.join(s.feeding()), secondTask))
		last.assertComplete(1, r)
		s.assertStoppedFeeding()
		assert.Empty(t, slices.Concat(s.handled.all(), last.handled.all()))
	})
}

func TestStopReachesBothSidesOfAZip(t *testing.T) {
	eachVariant(t, hasReader|hasNoError, func(t *testing.T, s *trial) {
		other := s.another()
		pairs := cpiter.Zip(s.feeding().plain(), other.feeding().plain())
		r := readFirst(plainStream(cp.PFor2(s.newPool(2), pairs, func(a, b int) int {
			time.Sleep(time.Second)
			return a + b
		})))
		assert.NoError(t, r.failure())
		s.assertStoppedFeeding()
		other.assertStoppedFeeding()
	})
}

func TestStopIsTheCauseOfUpstreamCancellation(t *testing.T) {
	eachVariant(t, hasError|hasReader, func(t *testing.T, s *trial) {
		var causes journal[error]
		last := s.helper("UPMapErr(Seq2)")
		r := last.begin(2, s.start(s.newPool(2), s.endless(), awaitCancel(&causes)), echoTask)
		last.cancel(errCause)
		last.assertEndedWith(errCause, r)
		assert.Equal(t, []error{errCause, errCause}, causes.all())
		assert.NoError(t, s.ctx.Err(), "the context that the first stage was given")
	})
}

func TestStopTravelsUpWhileNobodyReads(t *testing.T) {
	eachVariant(t, isEager|hasError, func(_ *testing.T, s *trial) {
		head := s.helper("PMapErr(Seq)")
		results := s.start(s.newPool(2), head.feeding(), delayed(time.Second, failingTask))
		time.Sleep(3 * time.Second)
		head.assertOver()
		s.assertEndedWith(errTask, readAll(results))
	})
}

func TestStopSparesAStageThatATaskReads(t *testing.T) {
	eachVariant(t, hasReader, func(_ *testing.T, s *trial) {
		// The stop travels to what the driver ranges over, and no further.
		outer := s.helper("UPMap")
		readFirst(outer.start(outer.newPool(2), outer.items(2), onItem(0, secondTask,
			func(_ context.Context, i int) (int, error) {
				got := slices.Sorted(s.start(s.newPool(1), s.items(5), secondTask).plain())
				assert.Equal(s.t, upTo(5), got)
				return i, nil
			})))
		assert.Equal(s.t, 5, s.succeeded.count())
	})
}

// neverStarting runs test with a stage that is refused, and with one that is
// cancelled, before its first pull.
func neverStarting(t *testing.T, test func(t *testing.T, s *trial, run func(src stream[int]))) {
	t.Run("refused", func(t *testing.T) {
		eachVariantAndSerial(t, hasSource, func(t *testing.T, s *trial) {
			p := s.newPool(2)
			p.StopAndWait()
			test(t, s, func(src stream[int]) {
				assert.ErrorIs(t, readAll(s.start(p, src, echoTask)).failure(), cp.ErrPoolStopped)
			})
		})
	})
	t.Run("cancelled", func(t *testing.T) {
		eachVariantAndSerial(t, hasError, func(t *testing.T, s *trial) {
			s.cancel(errCause)
			test(t, s, func(src stream[int]) { s.assertEndedWith(errCause, s.run(2, src, echoTask)) })
		})
	})
}

func TestStopBeforeTheFirstPullReachesTheFeedingStage(t *testing.T) {
	neverStarting(t, func(t *testing.T, s *trial, run func(stream[int])) {
		head := s.helper("PMap")
		if s.is(hasFallibleSource) {
			head = s.helper("PMapErr(Seq)")
		}
		results := head.start(cp.NewPool(2), head.endless(), lingeringTask, head.hooks()...)
		synctest.Wait()
		run(results.glued())
		head.assertOver()
		head.assertAccounted(nil)
		assert.Equal(t, 2, head.started.count())
		assert.LessOrEqual(t, s.elapsed(), head.lingering()+time.Microsecond)
	})
}

func TestStopBeforeTheFirstPullTakesNothingFromAChannel(t *testing.T) {
	neverStarting(t, func(t *testing.T, _ *trial, run func(stream[int])) {
		ch, src := channelOf(0)
		run(src)
		assert.Len(t, ch, 1)
	})
}

// channelOf returns an open channel that holds the items, and a source that reads it.
func channelOf(items ...int) (chan<- int, stream[int]) {
	ch := make(chan int, len(items)+1)
	for _, i := range items {
		ch <- i
	}
	return ch, plainStream(cpiter.FromChan(ch)).glued()
}

// assertLeftAlone checks that the loop ended at the stop, and that nothing receives from ch.
func (s *trial) assertLeftAlone(ch chan<- int) {
	s.t.Helper()
	assert.InDelta(s.t, time.Second, s.elapsed(), float64(time.Microsecond))
	ch <- 1
	synctest.Wait()
	assert.Len(s.t, ch, 1)
}

func TestStopOfAnyKindReleasesAnIdleChannel(t *testing.T) {
	eachEnding(t, anyVariant, func(_ *testing.T, s *trial, run cutShort) {
		ch, src := channelOf(0)
		run(2, src)
		s.assertLeftAlone(ch)
	})
}

func TestStopReleasesAnIdleChannelThroughGlueAndStages(t *testing.T) {
	eachLinkInto(t, hasReader|hasSource, func(_ *testing.T, s *trial, l link) {
		ch, src := channelOf(0)
		last := s.helper("lazy.PMap")
		results := s.start(s.newPool(2), l.join(src), echoTask)
		last.assertComplete(1, readFirst(last.start(last.newPool(2), results, secondTask)))
		s.assertLeftAlone(ch)
	})
}

func TestStopLosesNoMessageOfABusyChannel(t *testing.T) {
	eachEnding(t, takesSingles, func(t *testing.T, s *trial, run cutShort) {
		ch, src := channelOf(upTo(30)...)
		run(2, src, s.hooks()...)
		assert.NotEmpty(t, ch)
		assert.ElementsMatch(t, upTo(30-len(ch)), slices.Concat(s.started.all(), s.skipped.all()))
	})
}

func TestStopNeverTakesTheLibrarysOwnWaitForStuck(t *testing.T) {
	eachLinkInto(t, hasError|isDoseq, func(_ *testing.T, s *trial, l link) {
		head := s.helper("PMap")
		r := s.run(2, l.join(head.feeding()), delayed(time.Second, failingTask), cp.WithSourceWait(0))
		s.assertEndedWith(errTask, r)
		head.assertStoppedFeeding()
	})
}

func TestChannelFeedsAStageUntilItIsClosed(t *testing.T) {
	eachVariantAndSerial(t, hasSource, func(_ *testing.T, s *trial) {
		ch, src := channelOf()
		go func() {
			defer close(ch)
			for i := range 5 {
				time.Sleep(time.Second)
				ch <- i
			}
		}()
		s.assertComplete(5, s.run(2, src, echoTask))
	})
}
