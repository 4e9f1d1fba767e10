package claypoole_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// assertShapingMistake checks that call panics with the library's prefix and a message that matches pattern.
func assertShapingMistake(t *testing.T, pattern string, call func()) {
	t.Helper()
	assert.Regexp(t, "^claypoole: .*(?i:"+pattern+")", fmt.Sprint(recovered(call)))
}

// everyShapingOption has each option, made for items and results of type int, by a pattern that names it.
func everyShapingOption() map[string]cp.Option {
	return map[string]cp.Option{
		"buffer":          cp.WithBuffer(1),
		"backlog":         cp.WithBacklog(1),
		"budget":          cp.WithBudget(1, unitCost),
		"SourceWait":      cp.WithSourceWait(time.Second),
		"meter":           cp.WithMeter(new(cp.Meter)),
		"ContinueOnError": cp.ContinueOnError(),
		"OnError":         cp.OnError(dealWithError),
		"OnSkip":          cp.OnSkip(func(int) {}),
		"OnDiscard":       cp.OnDiscard(func(int) {}),
		"LimitBy":         cp.LimitBy(itself, 1),
		"PriorityBy":      cp.PriorityBy(itself),
		"PriorityBy2":     cp.PriorityBy2(func(int, int) int { return 0 }),
	}
}

func onErrorOfStrings() cp.Option {
	return cp.OnError(func(string, *cp.ItemError) error { return nil })
}

func TestShapingOptionMistakesPanicAtTheCall(t *testing.T) {
	type option = cp.Option
	for _, c := range []struct {
		name    string
		needs   trait
		option  func() option
		pattern string
	}{
		{"nil key", takesSingles, func() option { return cp.LimitBy[int, int](nil, 1) }, "LimitBy"},
		{"limit of 0", takesSingles, func() option { return cp.LimitBy(itself, 0) }, "LimitBy"},
		{"negative limit", takesSingles, func() option { return cp.LimitBy(itself, -1) }, "LimitBy"},
		{"key of another type", takesSingles, func() option { return cp.LimitBy(strings.ToLower, 1) }, "LimitBy"},
		{"key on pairs", takesPairs, func() option { return cp.LimitBy(itself, 1) }, "LimitBy"},

		{"nil cost", takesSingles, func() option { return cp.WithBudget[int](1, nil) }, "budget"},
		{"budget of 0", takesSingles, func() option { return cp.WithBudget(0, unitCost) }, "budget"},
		{"negative budget", takesSingles, func() option { return cp.WithBudget(-1, unitCost) }, "budget"},
		{"cost of another type", takesSingles, func() option { return cp.WithBudget(1, time.Time.Unix) }, "budget"},
		{"budget on pairs", takesPairs, func() option { return cp.WithBudget(1, unitCost) }, "budget"},

		{"nil meter", takesSingles, func() option { return cp.WithMeter(nil) }, "meter"},

		{"nil OnError", hasError, func() option { return cp.OnError[int](nil) }, "OnError"},
		{"OnError of another type", hasError, onErrorOfStrings, "OnError"},
		{"OnError with no error", hasNoError | hasSource, func() option { return cp.OnError(dealWithError) }, "OnError"},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachShaped(t, c.needs, func(t *testing.T, s *trial) {
				p := s.newPool(2)
				assertShapingMistake(t, c.pattern, func() {
					if results := s.start(p, s.items(3), echoTask, c.option()); s.is(isDoseq) {
						results.plain()(keepReading)
					}
				})
				p.StopAndWait() // No half-made stage holds the pool.
				assert.Empty(t, s.pulled.all())
			}, onSerial)
		})
	}
}

func TestWalkMistakesPanicAtTheCall(t *testing.T) {
	type args = stageArgs[int]
	for pattern, spoil := range map[string]func(*args){
		"pool":           func(a *args) { a.pool = nil },
		`function|\bf\b`: func(a *args) { a.task = nil },
		"source|seeds":   func(a *args) { a.src = stream[int]{} },
		"context|ctx":    func(a *args) { a.ctx = nil },
		"buffer":         func(a *args) { a.opts = []cp.Option{cp.WithBuffer(0)} },
		"OnSkip":         func(a *args) { a.opts = []cp.Option{cp.OnSkip(func(string) {})} },
		"OnDiscard":      func(a *args) { a.opts = []cp.Option{cp.OnDiscard(func(string) {})} },
	} {
		t.Run(pattern, func(t *testing.T) {
			eachWalk(t, func(t *testing.T, s *trial) {
				a := args{ctx: s.ctx, pool: s.newPool(2), src: s.items(3), task: echoTask}
				assertShapingMistake(t, pattern, func() {
					spoil(&a)
					s.call(a)
				})
				assert.Empty(t, s.pulled.atRest())
			}, onSerial)
		})
	}
}

func TestSliceFormsRefuseTheOptionsOfAStage(t *testing.T) {
	eachCase(t, shapedSlices, func(t *testing.T, form shapedSlice) {
		refused := everyShapingOption()
		delete(refused, "ContinueOnError")
		refused["OnError"] = onErrorOfStrings()
		task := func(ctx context.Context, i int) (int, error) { return i, forbiddenJob(t)(ctx) }
		for pattern, option := range refused {
			assertShapingMistake(t, pattern, func() { _, _ = form(t.Context(), cp.NewPool(2), 3, task, option) })
		}
	})
}

func TestMergeAndBatchByRefuseTheOptionsOfAStage(t *testing.T) {
	eachCase(t, pullAheads, func(t *testing.T, glue pullAhead) {
		refused := everyShapingOption()
		delete(refused, "SourceWait")
		refused["OnSkip"] = cp.OnSkip(func([]int) {}) // It takes items, not batches.
		for pattern, option := range refused {
			assertShapingMistake(t, pattern, func() { glue(cpiter.Range(3), option) })
		}
	})
}

func TestShapingMistakesOutsideAStagePanicAtTheCall(t *testing.T) {
	var (
		noContext   context.Context
		noPool      *cp.Pool
		ctx         = t.Context()
		items       = cpiter.Range(3)
		fallible    = plainStream(items).fallible()
		factory     = &stateFactory{t: t}
		nilSource   = "source|seq"
		nilContext  = "context|ctx"
		nilFunction = `function|\bf\b`
	)
	for _, c := range []struct {
		name, pattern string
		call          func()
	}{
		{"Blocking without wait", "wait|function", func() { _ = cp.Blocking(ctx, nil) }},
		{"Blocking without context", nilContext, func() { _ = cp.Blocking(noContext, func() error { return nil }) }},
		{"Sleep without context", nilContext, func() { _ = cp.Sleep(noContext, 1) }},
		{"Pause without pool", "pool", func() { noPool.Pause() }},

		{"NewStates without open", "open", func() { cp.NewStates(nil, factory.close) }},
		{"NewStates without close", "close", func() { cp.NewStates(factory.open, nil) }},
		{"Use without function", nilFunction, func() { _ = factory.states().Use(ctx, nil) }},
		{"Use without context", nilContext, func() { _ = factory.states().Use(noContext, factory.useFor(0)) }},

		{"Merge of nil", nilSource, func() { cpiter.Merge([]iter.Seq[int]{items, nil}) }},
		{"MergeErr of nil", nilSource, func() { cpiter.MergeErr([]iter.Seq2[int, error]{fallible, nil}) }},

		{"BatchBy of nil", nilSource, func() { cpiter.BatchBy(nil, 1, unitCost, 0) }},
		{"BatchBy without cost", "cost", func() { cpiter.BatchBy(items, 1, nil, 0) }},
		{"BatchBy up to 0", "limit", func() { cpiter.BatchBy(items, 0, unitCost, 0) }},
		{"BatchBy with a negative wait", "maxWait", func() { cpiter.BatchBy(items, 1, unitCost, -1) }},
		{"BatchByErr of nil", nilSource, func() { cpiter.BatchByErr(nil, 1, unitCost, 0) }},
		{"BatchByErr without cost", "cost", func() { cpiter.BatchByErr(fallible, 1, nil, 0) }},
		{"BatchByErr up to 0", "limit", func() { cpiter.BatchByErr(fallible, 0, unitCost, 0) }},
		{"BatchByErr with a negative wait", "maxWait", func() { cpiter.BatchByErr(fallible, 1, unitCost, -1) }},
	} {
		t.Run(c.name, func(t *testing.T) { assertShapingMistake(t, c.pattern, c.call) })
	}
}
