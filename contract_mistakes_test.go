//go:build go1.25

package claypoole_test

import (
	"fmt"
	"math"
	"testing"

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
		{"backlog with no reader", isDoseq, given(cp.WithBacklog(1)), "backlog"},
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

func TestMistakenPoolSizesPanic(t *testing.T) {
	for _, size := range []int{0, -1, math.MinInt} {
		assertMistake(t, "size", func() { cp.NewPool(size) })
	}
}
