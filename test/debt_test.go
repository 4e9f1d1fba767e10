//go:build go1.25

package claypoole_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func TestNestedTasksThatEndOverTheSizeDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, other := cp.NewPool(1), cp.NewPool(1)
		var left gauge // the tasks that others have left behind in their slots
		runInTask(t, p, func() {
			cp.PRange(p, 20, func(int) {
				started := make(chan struct{})
				mustSubmit(t, p, func(context.Context) error {
					left.enter()
					defer left.leave()
					close(started)
					time.Sleep(time.Second)
					return nil
				})
				cp.PDoseq(other, cpiter.Range(1), func(int) { <-started })
			})
		})
		p.StopAndWait()
		assert.Equal(t, 1, left.peak())
	})
}
