package claypoole_test

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// This file is about how a stop passes through Merge and a timed BatchBy, which
// both pull ahead of their loop.

// A pullAhead passes on the items of seq, each within a second of its coming.
type pullAhead func(seq iter.Seq[int], opts ...cp.Option) stream[int]

var pullAheads = map[string]pullAhead{
	"Merge": func(seq iter.Seq[int], opts ...cp.Option) stream[int] {
		return mergeForms["Merge"]([]iter.Seq[int]{seq, cpiter.Range(0)}, opts...)
	},
	"MergeErr": func(seq iter.Seq[int], opts ...cp.Option) stream[int] {
		return mergeForms["MergeErr"]([]iter.Seq[int]{seq, cpiter.Range(0)}, opts...)
	},
	"BatchBy": func(seq iter.Seq[int], opts ...cp.Option) stream[int] {
		return plainStream(cpiter.Flatten(cpiter.BatchBy(seq, 100, unitCost, time.Second, opts...)))
	},
	"BatchByErr": func(seq iter.Seq[int], opts ...cp.Option) stream[int] {
		return fallibleStream(cpiter.FlattenErr(cpiter.BatchByErr(asErrForm(seq), 100, unitCost, time.Second, opts...)))
	},
}

func TestGlueThatPullsAheadWaitsForASlowSourceAndLeavesAStuckOne(t *testing.T) {
	// The loop is left at 2 s, with a pull under way that returns at 60 s, or at 4 s.
	type wait struct {
		opts     []cp.Option
		second   int
		over     time.Duration
		warnings int
	}
	// Each gives a first item by 1 s, while it pulls from late, which can be given earlier items.
	type overtaking func(late func(earlier ...int) iter.Seq[int], opts ...cp.Option) stream[int]
	glues := map[string]overtaking{}
	for name, merge := range mergeForms {
		glues[name] = func(late func(...int) iter.Seq[int], opts ...cp.Option) stream[int] {
			return merge([]iter.Seq[int]{arrivingAt(1), late()}, opts...)
		}
	}
	for name := range batchByForms {
		glues[name] = func(late func(...int) iter.Seq[int], opts ...cp.Option) stream[int] {
			return pullAheads[name](late(0), opts...)
		}
	}
	eachPair(t, glues, map[string]wait{
		"slow":          {nil, 4, 4 * time.Second, 0},
		"stuck":         {nil, 60, 7 * time.Second, 1},
		"a short wait":  {[]cp.Option{cp.WithSourceWait(time.Second)}, 60, 3 * time.Second, 0},
		"wait for ever": {[]cp.Option{cp.WithSourceWait(-1)}, 60, time.Minute, 0},
	}, func(t *testing.T, glue overtaking, c wait) {
		var skipped journal[int]
		var returned atomic.Bool
		logged, began := captureSlog(t), time.Now()
		late := func(earlier ...int) iter.Seq[int] {
			return func(yield func(int) bool) {
				defer returned.Store(true)
				arrivingAt(append(earlier, c.second, 600)...)(yield)
			}
		}
		readFirstN(glue(late, append(c.opts, cp.OnSkip(skipped.add))...), 1, func(int) {
			time.Sleep(2*time.Second - time.Since(began))
		})
		assert.Equal(t, c.over, time.Since(began))
		assert.Equal(t, c.warnings, logged.count(), logged.text())

		time.Sleep(2 * time.Minute)
		assert.Equal(t, []int{c.second}, skipped.all())
		assert.True(t, returned.Load(), "the source was told to stop")
	})
}

func TestGlueThatPullsAheadPassesAStopToTheStageBeforeIt(t *testing.T) {
	for name, glue := range pullAheads {
		t.Run(name, func(t *testing.T) {
			eachShaped(t, hasReader|hasNoError|takesSingles, func(t *testing.T, s *trial) {
				// The stop comes while item 1 runs, for longer than a stuck source is given.
				var skipped journal[int]
				task := onItem(0, secondTask, delayed(time.Minute, echoTask))
				results := s.start(s.newPool(2), s.endless(), task, s.hooks()...)
				r := readFirst(glue(results.plain(), cp.OnSkip(skipped.add)))
				assert.Equal(t, []int{0}, r.values.all())
				assert.Less(t, s.elapsed(), 2*time.Minute)
				s.assertOver()
				s.assertAccounted(slices.Concat(r.values.all(), skipped.all()))
			})
		})
	}
}

func TestGlueThatPullsAheadPassesOnAStopBeforeTheFirstPull(t *testing.T) {
	eachCase(t, pullAheads, func(t *testing.T, glue pullAhead) {
		s := newTrial(t, variantNamed("PMap"), onPool)
		glued := glue(s.start(s.newPool(2), s.items(100), secondTask, s.hooks()...).plain())
		synctest.Wait()
		save := func(context.Context, int) error { return forbiddenJob(t)(t.Context()) }
		if glued.seq != nil {
			assert.ErrorIs(t, cp.PDoseqErr(endedContext(), cp.NewPool(1), glued.seq, save), errCause)
		} else {
			assert.ErrorIs(t, cp.PDoseqErr(endedContext(), cp.NewPool(1), glued.seq2, save), errCause)
		}
		s.assertOver()
		s.assertAccounted(nil)
		assert.ElementsMatch(t, upTo(2), s.started.all())
	})
}

// holdingGlue is glue that holds a further item while its reader has the first.
var holdingGlue = map[string]func() iter.Seq[int]{
	"Merge": func() iter.Seq[int] {
		return cpiter.Merge([]iter.Seq[int]{cpiter.Count(), cpiter.Count()})
	},
	"BatchBy": func() iter.Seq[int] {
		return cpiter.Flatten(cpiter.BatchBy(cpiter.Count(), 3, func(int) int64 { return 2 }, 0))
	},
}

func TestUntilKeepsTheBodysPanicWhileGlueHoldsAnItem(t *testing.T) {
	eachCase(t, holdingGlue, func(t *testing.T, glue func() iter.Seq[int]) {
		assert.PanicsWithValue(t, "body", func() {
			for _, err := range cpiter.Until(t.Context(), glue()) {
				assert.NoError(t, err)
				synctest.Wait()
				panic("body")
			}
		})
	})
}

func TestUntilLetsTheBodyExitWhileGlueHoldsAnItem(t *testing.T) {
	eachCase(t, holdingGlue, func(t *testing.T, glue func() iter.Seq[int]) {
		raised := make(chan any)
		go func() {
			defer func() { raised <- recover() }()
			for _, err := range cpiter.Until(t.Context(), glue()) {
				assert.NoError(t, err)
				time.Sleep(time.Second)
				runtime.Goexit()
			}
		}()
		assert.Nil(t, <-raised)
	})
}

func TestUntilYieldsNothingOnceItsLoopIsOver(t *testing.T) {
	runInBubble(t, "Merge", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var calls atomic.Int32
		merged := cpiter.Merge([]iter.Seq[int]{arrivingAt(60)}, cp.WithSourceWait(time.Second))
		cpiter.Until(ctx, merged)(func(int, error) bool {
			calls.Add(1)
			return true
		})
		require.EqualValues(t, 1, calls.Load(), "the cause")
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, calls.Load())
	})
}

func TestUntilGivesTheLateItemOfAMergeToTheStagesOnSkip(t *testing.T) {
	runInBubble(t, "ContinueOnError", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var skipped journal[int]
		src := cpiter.Until(ctx, cpiter.Merge([]iter.Seq[int]{arrivingAt(60)}))
		err := cp.PDoseqErr(t.Context(), cp.NewPool(1), src, doNothing,
			cp.ContinueOnError(), cp.OnSkip(skipped.add), cp.WithSourceWait(time.Second))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(time.Hour)
		assert.Equal(t, []int{60}, skipped.all())
	})
}
