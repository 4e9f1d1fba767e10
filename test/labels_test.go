package claypoole_test

import (
	"context"
	"encoding/json"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// goroutinesLabelled counts the goroutines that a profile shows under a pool's name.
func goroutinesLabelled(t *testing.T, name string) int {
	synctest.Wait()
	var profile strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))

	total := 0
	entry := regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: .*"pool":"` + name + `"`)
	for _, match := range entry.FindAllStringSubmatch(profile.String(), -1) {
		n, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		total += n
	}
	return total
}

func TestPoolNameLabelsItsWorkers(t *testing.T) {
	eachCase(t, poolKinds, func(t *testing.T, newPool poolMaker) {
		p := newPool(3, cp.WithName("labelled"))
		gate := occupy(t, p, 2)
		assert.Equal(t, 2, goroutinesLabelled(t, "labelled"))
		stageForms["PMap"].start(p, cpiter.Range(1), gate)
		assert.Equal(t, 3, goroutinesLabelled(t, "labelled"))
		gate.open()
		assert.Zero(t, goroutinesLabelled(t, "labelled"))
	})
}

func TestPoolLabelFollowsASlotFromPoolToSubpool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := cp.NewPool(1, cp.WithName("outer"))
		gate := occupy(t, parent, 1)
		gate.fill(t, parent.NewSubpool(1, cp.WithName("inner")), 1)
		gate.fill(t, parent, 1)
		for _, name := range []string{"outer", "inner", "outer"} {
			assert.Equal(t, 1, goroutinesLabelled(t, name), name)
			gate.release()
		}
	})
}

// profiling keeps a second goroutine out of the profile's own code.
var profiling sync.Mutex

// ownLabels gives the labels that a profile shows for the calling goroutine.
func ownLabels(t *testing.T) map[string]string {
	profiling.Lock()
	defer profiling.Unlock()
	var profile strings.Builder
	assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))

	labels := map[string]string{}
	for entry := range strings.SplitSeq(profile.String(), "\n\n") {
		if _, rest, found := strings.Cut(entry, "# labels: "); found && strings.Contains(entry, "pprof.writeGoroutine") {
			line, _, _ := strings.Cut(rest, "\n")
			assert.NoError(t, json.Unmarshal([]byte(line), &labels))
		}
	}
	return labels
}

func TestLabelsOfATaskAreThoseOfItsContextAndPool(t *testing.T) {
	eachCase(t, callForms, func(t *testing.T, call callForm) {
		caller := goroutineName()
		ctx := pprof.WithLabels(t.Context(), pprof.Labels("request", "7"))
		assert.NoError(t, call(ctx, cp.NewPool(2, cp.WithName("named")), 2, func(ctx context.Context, i int) (int, error) {
			if goroutineName() != caller {
				assert.Equal(t, map[string]string{"request": "7", "pool": "named"}, ownLabels(t))
			}
			return secondTask(ctx, i)
		}))
		assert.Empty(t, ownLabels(t), "the caller's own")
	})
}

func TestLabelsOfOneCallNeverReachAnother(t *testing.T) {
	eachCase(t, waitWays, func(t *testing.T, way waitWay) {
		// The first task's goroutine has labels from its caller, its context and itself.
		p := cp.NewPool(1)
		pprof.Do(t.Context(), pprof.Labels("request", "7"), func(ctx context.Context) {
			_, err := p.Submit(ctx, func(ctx context.Context) error {
				pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("step", "first")))
				time.Sleep(time.Second)
				return nil
			})
			require.NoError(t, err)
		})
		assert.NoError(t, way(p, 1, func(int) { assert.Empty(t, ownLabels(t)) }))
	})
}

func TestLabelsOfTheCallerStayWithATaskOnItsGoroutine(t *testing.T) {
	eachCase(t, callForms, func(t *testing.T, call callForm) {
		want := map[string]string{"goroutine": "caller"}
		pprof.Do(t.Context(), pprof.Labels("goroutine", "caller"), func(context.Context) {
			assert.NoError(t, call(t.Context(), cp.Serial(), 1, func(_ context.Context, i int) (int, error) {
				assert.Equal(t, want, ownLabels(t))
				return i, nil
			}))
			assert.Equal(t, want, ownLabels(t), "after the call")
		})
	})
}
