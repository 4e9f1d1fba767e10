// What the tests on the real clock share. They have no build tag, and so run on
// every version of Go that the library supports.

package claypoole_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience is how long a test waits for what should happen at once. It only
// turns a hang into a failure.
const patience = 10 * time.Second

// eachRealCase is eachCase on the real clock.
func eachRealCase[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

// eachRealVariant runs test on the real clock for each variant with the wanted traits.
func eachRealVariant[T any](t *testing.T, want trait, test func(*testing.T, variant[T])) {
	for _, v := range variantsWith[T](want) {
		t.Run(v.name, func(t *testing.T) { test(t, v) })
	}
}

// cancellable returns a context that ends with the test at the latest.
func cancellable(t *testing.T) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	t.Cleanup(func() { cancel(nil) })
	return ctx, cancel
}

// received gives the next value of ch, and ends the test if none comes.
func received[T any](t *testing.T, ch <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-ch:
	case <-time.After(patience):
		require.FailNow(t, "still waiting", "after %v", patience)
	}
	return v
}

// collectGarbage gives the collector and the finalizers and cleanups a turn.
func collectGarbage() {
	for range 2 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

// onceCollected reports whether holds is true, or becomes so as garbage is collected.
func onceCollected(holds func() bool) bool {
	for start := time.Now(); !holds(); collectGarbage() {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// heapInUse gives the size of the heap's objects, those not yet collected included.
func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func keepCoreBusy(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		continue
	}
}
