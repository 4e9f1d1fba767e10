//go:build go1.25

package claypoole_test

import (
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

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
