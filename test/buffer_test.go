package claypoole_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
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
			synctest.Sleep(time.Second)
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

func TestBufferThatIsHugeDrainsAndFillsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst, n = 40_000, 40_100
		gate := make(chan struct{})
		src := cpiter.Map(cpiter.Range(n), func(i int) int {
			if i == burst {
				close(gate)
				time.Sleep(time.Second)
			}
			return i
		})
		results := cp.PMap(cp.NewPool(1), func(i int) int { <-gate; return i }, src, cp.WithBuffer(2*burst))
		assert.True(t, slices.Equal(upTo(n), slices.Collect(results)))
	})
}
