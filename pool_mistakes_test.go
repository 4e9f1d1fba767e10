//go:build go1.25

package claypoole_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
)

func TestPoolMistakesPanicAtTheCall(t *testing.T) {
	var (
		ctx       = context.Background()
		noContext context.Context
		noPool    *cp.Pool
		p         = cp.NewPool(1)
		task      = poolWithValue(poolSucceed)
	)
	mistakes := []struct {
		name, argument string
		call           func()
	}{
		{"NewPool(0)", "size", func() { cp.NewPool(0) }},
		{"NewPool(-1)", "size", func() { cp.NewPool(-1) }},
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

		{"Pool.Submit without context", "context|ctx", func() { _, _ = p.Submit(noContext, poolSucceed) }},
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
		assert.Regexp(t, "^claypoole:.*(?i:"+mistake.argument+")", poolRecover(mistake.call), mistake.name)
	}
	assert.Equal(t, cp.Stats{Size: 1, QueueSize: cp.Unlimited}, p.Stats(), "a mistake changes nothing")
	assert.False(t, p.Stopped())
}

func TestPoolStopAndWaitFromItsOwnTaskPanics(t *testing.T) {
	poolEach(t, poolKindsAndSerial, func(t *testing.T, newPool poolMaker) {
		p := newPool(2)
		for _, from := range []*cp.Pool{p.NewSubpool(1), p} {
			assert.NoError(t, poolInside(from, func() error {
				assert.Regexp(t, "^claypoole:.*StopAndWait", poolRecover(p.StopAndWait))
				return nil
			}))
		}
	})
}
