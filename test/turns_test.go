package claypoole_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestTurnsAlternateBetweenTwoStages(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		p := s.newPool(1)
		assert.NoError(t, p.Go(func() { time.Sleep(time.Minute) }))

		// Every item of the first stage is pulled before the second is called.
		var stages sync.WaitGroup
		for _, items := range [][]int{{0, 2, 4, 6}, {1, 3, 5, 7}} {
			results := s.another().start(p, plainStream(slices.Values(items)), s.recorded(secondTask), cp.WithBuffer(4))
			stages.Go(func() { readAll(results) })
			synctest.Wait()
		}
		stages.Wait()
		assert.Equal(t, upTo(8), s.started.all())
	})
}

func TestTurnOfASubmittedTaskComesBeforeAStagesBuffer(t *testing.T) {
	eachVariant(t, hasSource, func(t *testing.T, s *trial) {
		for _, size := range []int{1, 4} {
			s := s.another()
			p := s.newPool(size)
			r := beginReading(s.start(p, s.items(40), secondTask, cp.WithBuffer(40)), keepReading)
			synctest.Wait()
			runInTask(t, p, func() {})
			assert.LessOrEqual(t, s.elapsed(), 2*time.Second, "the stage has one place in the line")
			s.assertComplete(40, r)
		}
	})
}

// turnTakers are the forms that hold one place in the line, however many items they have.
var turnTakers = func() map[string]waitWay {
	ways := map[string]waitWay{}
	for _, name := range []string{"PMap", "lazy.UPMap", "PDoseq"} {
		ways[name] = waitWays[name]
	}
	for name, form := range sliceForms {
		ways[name] = form.wait
	}
	return ways
}()

func TestTurnsAreSharedBetweenAnyTwoForms(t *testing.T) {
	eachPair(t, turnTakers, turnTakers, func(t *testing.T, first, second waitWay) {
		p := cp.NewPool(1)
		var ran [2]atomic.Int32
		var calls []*pendingCall
		for k, way := range []waitWay{first, second} {
			calls = append(calls, startCall(func() error {
				return way(p, 30, func(int) {
					time.Sleep(time.Second)
					ran[k].Add(1)
				})
			}))
		}
		synctest.Sleep(20 * time.Second)
		assert.InDelta(t, ran[0].Load(), ran[1].Load(), 2)
		assert.NoError(t, errors.Join(calls[0].wait(), calls[1].wait()))
	})
}

// This test is on the real clock, since how fast tasks are may steer the pool. It has a core for
// each stage, or it would show only how Go shares one.
func TestTurnsAreSharedBetweenStagesOfTrivialTasks(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var over atomic.Bool
	var effects, results atomic.Int64
	src := func(yield func(int) bool) {
		for !over.Load() && yield(0) {
			continue
		}
	}
	p := cp.NewPool(4)
	var stages sync.WaitGroup
	stages.Go(func() { cp.PDoseq(p, src, func(int) { effects.Add(1) }) })
	stages.Go(func() { cp.PMap(p, func(int) int64 { return results.Add(1) }, src)(func(int64) bool { return true }) })
	time.Sleep(time.Second)
	over.Store(true)
	stages.Wait()
	assert.LessOrEqual(t, max(effects.Load(), results.Load()), 3*min(effects.Load(), results.Load()))
}

func TestTurnsOnALentSlotIncludeWorkOfTheLendersSubpool(t *testing.T) {
	eachCase(t, map[string]func(*cp.Pool) *cp.Pool{
		"pool":    func(p *cp.Pool) *cp.Pool { return p },
		"subpool": func(p *cp.Pool) *cp.Pool { return p.NewSubpool(1) },
	}, func(t *testing.T, derive func(*cp.Pool) *cp.Pool) {
		parent := cp.NewPool(1)
		own, began := derive(parent), time.Now()
		slow := secondTask.plain()
		require.NoError(t, inTask(own, func() error {
			for range cp.PMap(own, itself, cp.PMap(parent, slow, cpiter.Range(1000), cp.WithBacklog(cp.Unlimited))) {
				assert.Less(t, time.Since(began), 10*time.Second)
				break
			}
			return nil
		}))
	})
}

func TestTurnsIncludeASubpoolThatHasRoomAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := cp.NewPool(2), time.Now()
		sub := p.NewSubpool(1)
		mustSubmit(t, p, func(ctx context.Context) error {
			time.Sleep(time.Millisecond) // until the stage has the other slot
			mustSubmit(t, sub, jobOf(func(int) { time.Sleep(5500 * time.Millisecond) }, 0))
			return submitAndWait(ctx, cp.NewPool(1), jobOf(func(int) { time.Sleep(time.Hour) }, 0))
		})
		stage := startCall(func() error {
			cp.PDoseq(p, cpiter.Range(100), func(int) { time.Sleep(time.Second) })
			return nil
		})
		time.Sleep(1500 * time.Millisecond)

		require.NoError(t, submitAndWait(t.Context(), sub, succeedingJob))
		assert.Less(t, time.Since(began), 8*time.Second)
		assert.NoError(t, stage.wait())
		p.StopAndWait()
	})
}
