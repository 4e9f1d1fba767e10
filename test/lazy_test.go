package claypoole_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

var lazyBufferCases = []limitCase{
	{"pool of 1", 1, nil, 1},
	{"pool of 10", 10, nil, 10},
	{"unlimited pool", cp.Unlimited, nil, 200},
	{"buffer of 10", 3, []cp.Option{cp.WithBuffer(10)}, 10},
	{"no buffer", 3, []cp.Option{cp.WithBuffer(0)}, 0},
}

func TestLazyRunsNothingBeforeTheLoop(t *testing.T) {
	eachVariantAndSerial(t, isLazy, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(5), echoTask)
		time.Sleep(time.Hour)
		assert.Zero(t, s.started.count())
		if s.is(hasSource) {
			assert.Zero(t, s.pulled.count())
		}
		s.assertComplete(5, readAll(results))
	})
}

func TestLazyIsOneBufferAheadWhileTheReaderWaits(t *testing.T) {
	eachLimit(t, lazyBufferCases, isLazy, func(t *testing.T, s *trial, c limitCase) {
		assert.Equal(t, 1+c.limit, s.pullsWhileHeld(c.size, c.opts...))
	})
}

func TestLazyIsOneBufferAheadWhileTheReaderWorks(t *testing.T) {
	eachLimit(t, lazyBufferCases, isLazy, func(t *testing.T, s *trial, c limitCase) {
		n := c.limit + 12
		s.assertComplete(n, readFirstN(s.start(s.newPool(c.size), s.items(n), echoTask, c.opts...), n, func(k int) {
			synctest.Wait()
			assert.Equal(t, min(k+c.limit, n), s.pulled.count(), "pulled at result %d", k)
			assert.Equal(t, min(k+c.limit, n), s.succeeded.count(), "run at result %d", k)
		}))
	})
}

func TestLazyRunsTwelveItemsForTwoResults(t *testing.T) {
	eachLimit(t, []limitCase{
		{"pool of 10", 10, nil, 12},
		{"pool of 3 and buffer of 10", 3, []cp.Option{cp.WithBuffer(10)}, 12},
	}, isLazy, func(t *testing.T, s *trial, c limitCase) {
		readFirstN(s.start(s.newPool(c.size), s.endless(), echoTask, c.opts...), 2, func(int) { synctest.Wait() })
		assert.Equal(t, c.limit, s.pulled.count())
		assert.Equal(t, c.limit, s.started.count())
	})
}

func TestLazyRunsOnePoolAheadByDefault(t *testing.T) {
	eachVariant(t, isLazy, func(t *testing.T, s *trial) {
		readFirstN(s.start(s.newPool(3), s.items(20), echoTask), 5, func(k int) {
			synctest.Wait()
			assert.Equal(t, k+3, s.started.count())
		})
		assert.Equal(t, 5+3, s.started.count())
	})
}

func TestLazyStopsBehindASlowFirstItem(t *testing.T) {
	eachVariant(t, isLazy|isOrdered, func(t *testing.T, s *trial) {
		r := s.begin(3, s.items(20), onItem(0, secondTask, echoTask))
		assert.Equal(t, 1+3, s.started.count())
		s.assertComplete(20, r)
	})
}

func TestLazyRunsAfreshForEachLoop(t *testing.T) {
	eachVariantAndSerial(t, isLazy, func(t *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(5), echoTask)
		s.assertComplete(5, readAll(results))
		s.assertComplete(5, readAll(results))
		assert.Equal(t, 10, s.started.count())

		readFirst(results)
		s.assertComplete(5, readAll(results))
	})
}

func TestLazyForgetsTheLastLoopsFailure(t *testing.T) {
	eachVariantAndSerial(t, isLazy|hasError, func(t *testing.T, s *trial) {
		task := failingTask
		results := s.start(s.newPool(2), s.items(5), func(ctx context.Context, i int) (int, error) {
			return task(ctx, i)
		})
		assert.Equal(t, []error{errTask}, readAll(results).errs)
		task = echoTask
		s.assertComplete(5, readAll(results))
	})
}

func TestLazyServesSeveralLoopsAtOnce(t *testing.T) {
	eachVariant(t, isLazy, func(_ *testing.T, s *trial) {
		results := s.start(s.newPool(2), s.items(10), secondTask)
		first, second := beginReading(results, keepReading), beginReading(results, keepReading)
		s.assertComplete(10, first)
		s.assertComplete(10, second)
	})
}
