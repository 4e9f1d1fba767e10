package claypoole_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

// assertMistake checks that call panics with the library's prefix and a message that matches pattern.
func assertMistake(t *testing.T, pattern string, call func()) {
	t.Helper()
	defer func() {
		t.Helper()
		assert.Regexp(t, "^claypoole: .*(?i:"+pattern+")", fmt.Sprint(recover()))
	}()
	call()
}

func TestMistakesInAStagePanicAtTheCall(t *testing.T) {
	type args = stageArgs[int]
	with := func(option func() cp.Option) func(*args) {
		return func(a *args) { a.opts = []cp.Option{option()} }
	}
	given := func(option cp.Option) func(*args) { return with(func() cp.Option { return option }) }
	rankPair := func(string, int) int { return 0 }

	for _, c := range []struct {
		name    string
		needs   trait
		spoil   func(*args)
		pattern string
	}{
		{"nil pool", anyVariant, func(a *args) { a.pool = nil }, "pool"},
		{"nil function", anyVariant, func(a *args) { a.task = nil }, `function|\bfs?\b|body`},
		{"nil source", hasSource, func(a *args) { a.src = stream[int]{} }, "source|seq|src"},
		{"nil context", hasError, func(a *args) { a.ctx = nil }, "context|ctx"},
		{"zero option", hasSource, func(a *args) { a.opts = make([]cp.Option, 1) }, "option"},

		{"buffer of 0", runsAhead | hasSource, with(func() cp.Option { return cp.WithBuffer(0) }), "buffer"},
		{"negative buffer", hasSource, with(func() cp.Option { return cp.WithBuffer(-1) }), "buffer"},
		{"negative backlog", isEager | hasSource, with(func() cp.Option { return cp.WithBacklog(-1) }), "backlog"},

		{"nil OnSkip", takesSingles, with(func() cp.Option { return cp.OnSkip[int](nil) }), "OnSkip"},
		{"nil OnDiscard", hasReader | hasSource, with(func() cp.Option { return cp.OnDiscard[int](nil) }), "OnDiscard"},
		{"nil PriorityBy", takesSingles, with(func() cp.Option { return cp.PriorityBy[int](nil) }), "PriorityBy"},
		{"nil PriorityBy2", takesPairs, with(func() cp.Option { return cp.PriorityBy2[string, int](nil) }), "PriorityBy2"},

		{"OnSkip of another type", takesSingles, given(cp.OnSkip(func(string) {})), "OnSkip"},
		{"OnDiscard of another type", hasReader | hasSource, given(cp.OnDiscard(func(string) {})), "OnDiscard"},
		{"PriorityBy of another type", takesSingles, given(cp.PriorityBy(func(string) int { return 0 })), "PriorityBy"},
		{"PriorityBy2 of other types", takesPairs, given(cp.PriorityBy2(func(int, string) int { return 0 })), "PriorityBy2"},

		{"ContinueOnError with no error", hasNoError | hasSource, given(cp.ContinueOnError()), "ContinueOnError"},
		{"backlog when lazy", isLazy | hasSource, given(cp.WithBacklog(1)), "backlog"},
		{"OnDiscard with no results", isDoseq, given(cp.OnDiscard(func(struct{}) {})), "OnDiscard"},
		{"OnSkip on pairs", takesPairs, given(cp.OnSkip(func(int) {})), "OnSkip"},
		{"PriorityBy on pairs", takesPairs, given(cp.PriorityBy(itself)), "PriorityBy"},
		{"PriorityBy2 on singles", takesSingles, given(cp.PriorityBy2(rankPair)), "PriorityBy2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariantOn(t, c.needs, func(t *testing.T, s *trial) {
				p := s.newPool(2)
				a := args{s.ctx, p, s.items(3), s.recorded(echoTask), nil}
				assertMistake(t, c.pattern, func() {
					c.spoil(&a)
					if results := s.call(a); s.is(isDoseq) {
						results.plain()(keepReading)
					}
				})
				p.StopAndWait() // No half-made stage holds the pool.
				assert.Empty(t, s.started.all())
			}, onPool, onSerial)
		})
	}
}

func TestPoolMistakesPanicAtTheCall(t *testing.T) {
	var (
		ctx       = context.Background()
		noContext context.Context
		noPool    *cp.Pool
		p         = cp.NewPool(1)
		task      = withValue(succeedingJob)
	)
	mistakes := []struct {
		name, argument string
		call           func()
	}{
		{"NewPool(0)", "size", func() { cp.NewPool(0) }},
		{"NewPool(-1)", "size", func() { cp.NewPool(-1) }},
		{"NewPool(MinInt)", "size", func() { cp.NewPool(math.MinInt) }},
		{"NewSubpool(0)", "size", func() { p.NewSubpool(0) }},
		{"Resize(0)", "size", func() { p.Resize(0) }},
		{"Resize(MinInt)", "size", func() { p.Resize(math.MinInt) }},
		{"serial Resize(0)", "size", func() { cp.Serial().Resize(0) }},
		{"WithQueueSize(-1)", "queue", func() { cp.NewPool(1, cp.WithQueueSize(-1)) }},
		{"WithContext(nil)", "context|ctx", func() { cp.NewPool(1, cp.WithContext(noContext)) }},
		{"WithPanicHandler(nil)", "handler", func() { cp.NewPool(1, cp.WithPanicHandler(nil)) }},
		{"nil option", "option", func() { cp.NewPool(1, nil) }},
		{"nil subpool option", "option", func() { p.NewSubpool(1, nil) }},

		{"Go", "task", func() { _ = p.Go(nil) }},
		{"TryGo", "task", func() { _ = p.TryGo(nil) }},
		{"Pool.Submit", "task", func() { _, _ = p.Submit(ctx, nil) }},
		{"Pool.TrySubmit", "task", func() { _, _ = p.TrySubmit(ctx, nil) }},
		{"Submit", "task", func() { _, _ = cp.Submit[int](ctx, p, nil) }},
		{"TrySubmit", "task", func() { _, _ = cp.TrySubmit[int](ctx, p, nil) }},
		{"Group.Go", "task", func() { p.NewGroup(ctx).Go(nil) }},
		{"Group.TryGo", "task", func() { _ = p.NewGroup(ctx).TryGo(nil) }},
		{"ResultGroup.Go", "task", func() { cp.NewResultGroup[int](ctx, p).Go(nil) }},
		{"ResultGroup.TryGo", "task", func() { _ = cp.NewResultGroup[int](ctx, p).TryGo(nil) }},

		{"Pool.Submit without context", "context|ctx", func() { _, _ = p.Submit(noContext, succeedingJob) }},
		{"TrySubmit without context", "context|ctx", func() { _, _ = cp.TrySubmit(noContext, p, task) }},
		{"NewGroup without context", "context|ctx", func() { p.NewGroup(noContext) }},
		{"NewResultGroup without context", "context|ctx", func() { cp.NewResultGroup[int](noContext, p) }},
		{"Shutdown without context", "context|ctx", func() { _ = p.Shutdown(noContext) }},

		{"Go without pool", "pool", func() { _ = noPool.Go(func() {}) }},
		{"Submit without pool", "pool", func() { _, _ = cp.Submit(ctx, noPool, task) }},
		{"NewGroup without pool", "pool", func() { noPool.NewGroup(ctx) }},
		{"NewResultGroup without pool", "pool", func() { cp.NewResultGroup[int](ctx, noPool) }},
		{"NewSubpool without pool", "pool", func() { noPool.NewSubpool(1) }},
	}
	for _, mistake := range mistakes {
		assert.Regexp(t, "^claypoole:.*(?i:"+mistake.argument+")", recovered(mistake.call), mistake.name)
	}
	assert.Equal(t, cp.Stats{Size: 1, QueueSize: cp.Unlimited}, p.Stats(), "a mistake changes nothing")
	assert.False(t, p.Stopped())
}

func TestPoolStopAndWaitFromItsOwnTaskPanics(t *testing.T) {
	eachCase(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		for _, from := range []*cp.Pool{p.NewSubpool(1), p} {
			assert.NoError(t, inTask(from, func() error {
				assert.Regexp(t, "^claypoole:.*StopAndWait", recovered(p.StopAndWait))
				return nil
			}))
		}
	})
}

func TestPoolStopAndWaitFromASourcePanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := cp.NewPool(1)
		cp.PDoseq(p, func(func(int) bool) { assert.Panics(t, p.StopAndWait) }, func(int) {})
	})
}
