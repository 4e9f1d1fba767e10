//go:build go1.25

package claypoole_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// A limitCase is a pool size and options, and the limit that follows from them.
type limitCase struct {
	name  string
	size  int
	opts  []cp.Option
	limit int
}

func eachLimit(t *testing.T, cases []limitCase, want trait, test func(*testing.T, *trial, limitCase)) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			eachVariant(t, want|hasSource, func(t *testing.T, s *trial) { test(t, s, c) })
		})
	}
}

// pullsWhileHeld returns how many items are pulled while no task can finish.
func (s *trial) pullsWhileHeld(size int, opts ...cp.Option) int {
	gate := make(chan struct{})
	var released atomic.Bool
	src := plainStream(func(yield func(int) bool) {
		s.items(1000).plain()(func(i int) bool { return yield(i) && !released.Load() })
	})
	r := s.begin(size, src, heldTask(gate), opts...)
	pulls := s.pulled.count()
	released.Store(true)
	close(gate)
	r.wait()
	s.assertComplete(s.pulled.count(), r)
	return pulls
}

func TestBufferBoundsPullsWhileTasksAreHeld(t *testing.T) {
	eachLimit(t, []limitCase{
		{"pool of 1", 1, nil, 2},
		{"pool of 3", 3, nil, 6},
		{"unlimited pool", cp.Unlimited, nil, 200},
		{"buffer below the size", 3, []cp.Option{cp.WithBuffer(1)}, 1},
		{"buffer above the size", 3, []cp.Option{cp.WithBuffer(11)}, 11},
	}, runsAhead, func(t *testing.T, s *trial, c limitCase) {
		assert.Equal(t, c.limit, s.pullsWhileHeld(c.size, c.opts...))
	})
}

func TestBufferGetsAPlaceBackWhenATaskFinishes(t *testing.T) {
	eachVariant(t, runsAhead|hasSource, func(t *testing.T, s *trial) {
		// Item 0 outlasts the rest, so an ordered reader is given nothing. The pool
		// is wider than the buffer, so no task waits and no place may gather.
		gate := make(chan struct{})
		r := s.begin(8, s.items(20), onItem(0, secondTask, heldTask(gate)), cp.WithBuffer(3))
		for finished := range 10 {
			assert.Equal(t, 3+finished, s.pulled.count())
			gate <- struct{}{}
			synctest.Wait()
		}
		close(gate)
		s.assertComplete(20, r)
	})
}

func TestBufferKeepsThePoolBusyWithinItsBound(t *testing.T) {
	eachVariant(t, runsAhead|hasSource, func(t *testing.T, s *trial) {
		gate := make(chan struct{})
		r := s.begin(4, s.items(40), heldTask(gate))
		for finished := range 30 {
			assert.LessOrEqual(t, s.pulled.count(), 8+finished)
			assert.Equal(t, 4, s.running.now())
			gate <- struct{}{}
			synctest.Wait()
		}
		close(gate)
		s.assertComplete(40, r)
	})
}

func TestBufferFollowsResize(t *testing.T) {
	eachVariant(t, runsAhead|hasSource, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		r := beginReading(s.start(p, s.items(40), secondTask), keepReading)
		synctest.Wait()

		p.Resize(5)
		synctest.Wait()
		assert.Equal(t, 10, s.pulled.count())
		assert.Equal(t, 5, s.running.now())

		p.Resize(1)
		time.Sleep(10 * time.Second)
		for range 5 {
			time.Sleep(time.Second)
			synctest.Wait()
			assert.LessOrEqual(t, s.pulled.count()-s.succeeded.count(), 2)
		}
		s.assertComplete(40, r)
	})
}

func TestBufferThatWasSetIgnoresResize(t *testing.T) {
	eachVariant(t, runsAhead|hasSource, func(t *testing.T, s *trial) {
		p := s.newPool(2)
		r := beginReading(s.start(p, s.items(10), secondTask, cp.WithBuffer(3)), keepReading)
		synctest.Wait()
		p.Resize(5)
		synctest.Wait()
		assert.Equal(t, 3, s.pulled.count())
		s.assertComplete(10, r)
	})
}

func TestEagerWorkGetsDoneUnread(t *testing.T) {
	eachVariantAndSerial(t, isEager, func(t *testing.T, s *trial) {
		const n = 600 // more than twice the backlog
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

// In backlogCases the limit is buffer + backlog.
var backlogCases = []limitCase{
	{"small buffer", 2, nil, 4 + 256},
	{"large buffer", 2, []cp.Option{cp.WithBuffer(33)}, 33 + 8*33},
	{"large pool", 17, nil, 34 + 8*34},
	{"backlog of 10", 2, []cp.Option{cp.WithBacklog(10)}, 4 + 10},
	{"no backlog", 2, []cp.Option{cp.WithBacklog(0)}, 4},
}

func TestBacklogBoundsPullsAheadOfASlowReader(t *testing.T) {
	eachLimit(t, backlogCases, isEager, func(t *testing.T, s *trial, c limitCase) {
		readFirstN(s.start(s.newPool(c.size), s.endless(), secondTask, c.opts...), 6, func(delivered int) {
			time.Sleep(time.Hour)
			assert.Equal(t, c.limit, s.pulled.count()-delivered)
		})
		s.assertOver()
	})
}

func TestBacklogBoundsPullsBehindASlowFirstItem(t *testing.T) {
	eachLimit(t, backlogCases, isEager|isOrdered, func(t *testing.T, s *trial, c limitCase) {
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
		assert.LessOrEqual(t, first.pulled.count(), 4+256+5)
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
		time.Sleep(200 * time.Second)
		synctest.Wait()
		pulled := s.pulled.count()
		assert.Greater(t, pulled, 4+256)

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
