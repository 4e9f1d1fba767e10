package claypoole_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// eachVariant runs test for each variant with the wanted traits, on a pool and on a subpool.
func eachVariant(t *testing.T, want trait, test func(*testing.T, *trial)) {
	eachVariantOn(t, want, test, onPool, onSubpool)
}

// eachVariantAndSerial is eachVariant for promises that need no concurrency.
func eachVariantAndSerial(t *testing.T, want trait, test func(*testing.T, *trial)) {
	eachVariantOn(t, want, test, onPool, onSubpool, onSerial)
}

func eachVariantOn(t *testing.T, want trait, test func(*testing.T, *trial), venues ...venue) {
	variants := variantsWith[int](want)
	assert.NotEmpty(t, variants, "no variant has these traits")
	for _, v := range variants {
		for _, where := range venues {
			runInBubble(t, v.name+"/"+where.name, func(t *testing.T) { test(t, newTrial(t, v, where)) })
		}
	}
}

// A trial runs one stage of one variant, and records what it does.
type trial struct {
	variant[int]
	t      *testing.T
	venue  venue
	ctx    context.Context
	cancel context.CancelCauseFunc
	logged *logBook // where the newest trial on Serial finds its panics
	began  time.Time

	pulled, started, succeeded, skipped, discarded journal[int]
	handled                                        journal[*cp.PanicError]
	running, inHook                                gauge
	sourceReturned                                 atomic.Bool
}

func newTrial(t *testing.T, v variant[int], where venue) *trial {
	s := &trial{variant: v, t: t, venue: where, began: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	if where.name == onSerial.name {
		s.logged = captureSlog(t) // Serial takes no panic handler.
	}
	return s
}

// another returns a fresh trial of the same variant.
func (s *trial) another() *trial { return newTrial(s.t, s.variant, s.venue) }

// helper returns a fresh trial of the named variant, for another stage of a chain.
func (s *trial) helper(name string) *trial { return newTrial(s.t, variantNamed(name), s.venue) }

func (s *trial) elapsed() time.Duration { return time.Since(s.began) }

// newPool returns a pool whose panics go to s.handled.
func (s *trial) newPool(size int, opts ...cp.PoolOption) *cp.Pool {
	return s.venue.open(size, append(opts, cp.WithPanicHandler(s.handled.add))...)
}

// items is a source of 0 to n-1.
func (s *trial) items(n int) stream[int] { return s.itemsThen(n, func() {}) }

// endless is a source that only a stop can end.
func (s *trial) endless() stream[int] { return s.items(cp.Unlimited) }

// itemsThen is a source of 0 to n-1 that calls last before it returns, told to stop or not.
func (s *trial) itemsThen(n int, last func()) stream[int] {
	return plainStream(func(yield func(int) bool) {
		defer s.sourceReturned.Store(true)
		defer last()
		for i := range n {
			s.pulled.add(i)
			if !yield(i) {
				return
			}
		}
	})
}

// start calls the variant. A PDoseq form is called once the stream is read,
// and gives what its tasks returned, in completion order, before its error.
func (s *trial) start(p *cp.Pool, src stream[int], task work[int], opts ...cp.Option) stream[int] {
	results := s.call(stageArgs[int]{s.ctx, p, src, s.recorded(task), opts})
	if !s.is(isDoseq) {
		return results
	}
	return fallibleStream(func(yield func(int, error) bool) {
		var failure error
		for _, err := range results.fallible() {
			failure = err
		}
		for _, v := range s.succeeded.all() {
			if !yield(v, nil) {
				return
			}
		}
		if failure != nil {
			yield(0, failure)
		}
	})
}

// begin starts the stage on a new pool and reads it in the background. It
// returns once every goroutine is blocked.
func (s *trial) begin(size int, src stream[int], task work[int], opts ...cp.Option) *reading {
	r := beginReading(s.start(s.newPool(size), src, task, opts...), keepReading)
	synctest.Wait()
	return r
}

// run starts the stage on a new pool and reads it to its end.
func (s *trial) run(size int, src stream[int], task work[int], opts ...cp.Option) *reading {
	return readAll(s.start(s.newPool(size), src, task, opts...))
}

func (s *trial) recorded(task work[int]) work[int] {
	return func(ctx context.Context, i int) (int, error) {
		s.started.add(i)
		s.running.enter()
		defer s.running.leave()
		v, err := task(ctx, i)
		if err == nil {
			s.succeeded.add(v)
		}
		return v, err
	}
}

// hooks are the OnSkip and OnDiscard options that the variant can take. They
// take time, so that calls which overlap are seen to.
func (s *trial) hooks() (opts []cp.Option) {
	into := func(j *journal[int]) func(int) {
		return func(i int) {
			s.inHook.enter()
			defer s.inHook.leave()
			time.Sleep(time.Nanosecond)
			j.add(i)
		}
	}
	if s.is(takesSingles) {
		opts = append(opts, cp.OnSkip(into(&s.skipped)))
	}
	if s.is(hasReader | hasSource) {
		opts = append(opts, cp.OnDiscard(into(&s.discarded)))
	}
	return opts
}

// priorityBy is PriorityBy or PriorityBy2, whichever the variant takes.
func (s *trial) priorityBy(rank func(int) int) cp.Option {
	if s.is(takesPairs) {
		return cp.PriorityBy2(func(_ string, i int) int { return rank(i) })
	}
	return cp.PriorityBy(rank)
}

// assertDelivered checks the values read, and their order if the variant keeps it.
func (s *trial) assertDelivered(want []int, r *reading) {
	s.t.Helper()
	got := r.values.all()
	if !s.is(isOrdered) {
		slices.Sort(got)
	}
	assert.Equal(s.t, want, got, "values delivered")
}

// assertComplete waits for the loop to end cleanly with the results 0 to n-1.
func (s *trial) assertComplete(n int, r *reading) {
	s.t.Helper()
	assert.NoError(s.t, r.wait().failure())
	s.assertDelivered(upTo(n), r)
}

// assertOver checks that nothing of the stage is still at work.
func (s *trial) assertOver() {
	s.t.Helper()
	assert.Zero(s.t, s.running.now(), "tasks running")
	assert.True(s.t, s.sourceReturned.Load(), "the source has returned")
}

// assertAccounted checks that each item of a stage with hooks met exactly one fate.
func (s *trial) assertAccounted(delivered []int) {
	s.t.Helper()
	if s.is(takesSingles) {
		assert.ElementsMatch(s.t, s.pulled.all(), slices.Concat(s.started.all(), s.skipped.all()),
			"each item pulled is run or skipped")
	}
	if s.is(hasReader | hasSource) {
		assert.ElementsMatch(s.t, s.succeeded.all(), slices.Concat(delivered, s.discarded.all()),
			"each result is delivered or discarded")
	}
	assert.LessOrEqual(s.t, s.inHook.peak(), 1, "hooks running at once")
}
