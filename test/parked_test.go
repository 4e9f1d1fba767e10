package claypoole_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// A parking keeps every item of a stage parked until the gate is closed, but
// for one that may run.
type parking func(gate <-chan struct{}) (work[int], []cp.Option)

var parkings = map[string]parking{
	"for a key": func(gate <-chan struct{}) (work[int], []cp.Option) {
		return heldTask(gate), []cp.Option{cp.LimitBy(sameKey, 1)}
	},
	"in Blocking": func(gate <-chan struct{}) (work[int], []cp.Option) {
		return parkedInBlocking(gate), nil
	},
}

func parkedInBlocking(gate <-chan struct{}) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		return i, cp.Blocking(ctx, func() error { <-gate; return nil })
	}
}

func TestParkedItemsAreBoundedReadOrNot(t *testing.T) {
	// Items that are in the buffer when the bound is reached may still park.
	for name, c := range map[string]struct {
		option      cp.Option
		least, most int
	}{
		"small buffer":  {cp.WithBuffer(4), 4 + 1, 256 + 4},
		"large buffer":  {cp.WithBuffer(40), 40 + 1, 8*40 + 40},
		"no backlog":    {cp.WithBacklog(0), 1, 4},
		"small backlog": {cp.WithBacklog(10), 10, 10 + 4},
		"large backlog": {cp.WithBacklog(300), 300, 300 + 4},
	} {
		test := func(t *testing.T, s *trial, park parking, read bool) {
			gate, n := make(chan struct{}), c.most+10
			task, opts := park(gate)
			results := s.start(s.newPool(2), s.items(n), task, append(opts, c.option)...)
			var r *reading
			if read {
				r = beginReading(results, keepReading)
			}
			time.Sleep(time.Hour)
			assert.GreaterOrEqual(t, s.pulled.count(), c.least)
			assert.LessOrEqual(t, s.pulled.count(), c.most)
			close(gate)
			if !read {
				r = readAll(results)
			}
			s.assertComplete(n, r)
		}
		t.Run(name+"/read", func(t *testing.T) {
			eachShapedCase(t, parkings, runsAhead|hasFallibleSource, func(t *testing.T, s *trial, park parking) {
				test(t, s, park, true)
			})
		})
		t.Run(name+"/unread", func(t *testing.T) {
			eachShapedCase(t, parkings, isEager|hasFallibleSource, func(t *testing.T, s *trial, park parking) {
				test(t, s, park, false)
			})
		})
	}
}

func TestParkedItemsCountAgainstAReadersBacklog(t *testing.T) {
	const buffer, backlog, n = 4, 20, 100
	eachShaped(t, isEager|isOrdered|takesSingles, func(t *testing.T, s *trial) {
		// The even items park behind item 0. The odd ones finish, and wait for their turn.
		gate := make(chan struct{})
		r := s.begin(2, s.items(n), onItem(0, heldTask(gate), secondTask),
			cp.LimitBy(keyModulo(2), 1), cp.WithBuffer(buffer), cp.WithBacklog(backlog))
		time.Sleep(time.Hour)
		assert.Equal(t, buffer+backlog, s.pulled.count())
		close(gate)
		s.assertComplete(n, r)
	})
}

func TestParkedItemsKeepTheirPlaceInALazyStage(t *testing.T) {
	const buffer = 3
	eachShapedCase(t, parkings, isLazy|takesSingles, func(t *testing.T, s *trial, park parking) {
		gate := make(chan struct{})
		task, opts := park(gate)
		r := s.begin(2, s.items(20), task, append(opts, cp.WithBuffer(buffer))...)
		time.Sleep(time.Hour)
		assert.Equal(t, 1+buffer, s.pulled.count())
		close(gate)
		s.assertComplete(20, r)
	})
}

func TestParkedItemsOfASliceFormAreBounded(t *testing.T) {
	const size, n = 2, 400
	eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
		gate := make(chan struct{})
		var results []int
		var starts journal[int]
		call := startCall(func() (err error) {
			results, err = form(t.Context(), cp.NewPool(size), n, func(ctx context.Context, i int) (int, error) {
				starts.add(i)
				return parkedInBlocking(gate)(ctx, i)
			})
			return err
		})
		started := starts.atRest()
		assert.Greater(t, len(started), size)
		assert.LessOrEqual(t, len(started), 256+size)
		close(gate)
		assert.NoError(t, call.wait())
		assert.Equal(t, upTo(n), results)
	})
}

func TestParkedItemsOfASliceFormFollowAResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, gate := cp.NewPool(1), newGate(t)
		call := startCall(func() error {
			return cp.PRangeErr(t.Context(), p, 1000, func(ctx context.Context, i int) error {
				return cp.Blocking(ctx, func() error { gate.hold(i); return nil })
			})
		})
		assert.Len(t, gate.started.atRest(), 256)
		p.Resize(100)
		assert.Len(t, gate.started.atRest(), 1000)
		gate.open()
		assert.NoError(t, call.wait())
	})
}

func TestParkedItemStopsThePullsOfALongStream(t *testing.T) {
	runInBubble(t, "Blocking", func(t *testing.T) {
		const parks = 200
		var pulled atomic.Int32
		more, end := make(chan struct{}), make(chan struct{})
		src := func(yield func(int) bool) {
			for i := range 2 * parks {
				if i == parks+3 {
					<-more
				}
				if pulled.Add(1); !yield(i) {
					return
				}
			}
		}
		call := startCall(func() error {
			return cp.PDoseqErr(t.Context(), cp.NewPool(1), src, func(ctx context.Context, i int) error {
				time.Sleep(time.Second)
				if i == parks {
					return cp.Blocking(ctx, func() error { <-end; return nil })
				} else if i > parks {
					<-end
				}
				return nil
			}, cp.WithBuffer(32), cp.WithBacklog(1))
		})
		time.Sleep(time.Hour)
		close(more)
		synctest.Wait()
		assert.EqualValues(t, parks+4, pulled.Load(), "only the pull that was under way ends")
		close(end)
		assert.NoError(t, call.wait())
	})
}

func TestParkedItemsMayFillABufferHoweverLargeTheyAre(t *testing.T) {
	const size, buffer = 3, 6
	// A stage also starts what it has pulled ahead of those.
	for form, least := range map[string]int{"PRangeErr": buffer, "PDoseqErr(Seq)": buffer + 1} {
		runInBubble(t, form, func(t *testing.T) {
			var turns atomic.Int64
			gate := make(chan struct{})
			call := startCall(func() error {
				return callForms[form](t.Context(), cp.NewPool(size), least, func(ctx context.Context, i int) (int, error) {
					time.Sleep(time.Duration(turns.Add(1)) * time.Second)
					runtime.KeepAlive(make([]byte, 33<<20))
					return parkedInBlocking(gate)(ctx, i)
				})
			})
			time.Sleep(time.Hour)
			assert.EqualValues(t, least, turns.Load(), "tasks started")
			close(gate)
			assert.NoError(t, call.wait())
		})
	}
}
