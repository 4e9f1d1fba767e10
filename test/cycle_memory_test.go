package claypoole_test

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A mapOwner keeps the results of a map whose function is its own method.
type mapOwner struct {
	results stream[int]
	table   *[64]int
}

func (o *mapOwner) lookUp(i int) int { return o.table[i] }

func TestMapThatWasReadIsCollectedThoughItsFunctionRefersToItsResults(t *testing.T) {
	var collected atomic.Bool
	func() {
		owner, pool := &mapOwner{table: new([64]int)}, cp.NewPool(2)
		runtime.AddCleanup(owner.table, collected.Store, true)
		owner.results = plainStream(cp.PMap(pool, owner.lookUp, cpiter.Range(10)))
		pool.StopAndWait() // so that the tasks end before the loop begins
		assert.Len(t, slices.Collect(owner.results.seq), 10)
	}()
	assert.True(t, onceCollected(collected.Load))
}
