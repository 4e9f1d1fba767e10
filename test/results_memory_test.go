package claypoole_test

import (
	"bytes"
	"context"
	"flag"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

var largeResults = flag.Bool("large", false, "run the test of results of 20 to 50 MB, which takes a minute and a gigabyte")

// bulkyVariant is variantNamed for items and results that are slices of bytes.
func bulkyVariant(name string) variant[[]byte] {
	all := variantsWith[[]byte](anyVariant)
	return all[slices.IndexFunc(all, func(v variant[[]byte]) bool { return v.name == name })]
}

func TestResultsThatAreLargeStayUnderAGigabyte(t *testing.T) {
	if !*largeResults {
		t.Skip("needs -large")
	}
	const n, limit = 80, 1e9
	type delays struct{ first, writer time.Duration }
	eachRealCase(t, map[string]delays{
		"slow writer":     {writer: 150 * time.Millisecond},
		"slow first item": {first: 3 * time.Second},
	}, func(t *testing.T, delay delays) {
		for _, name := range []string{"PMap", "UPMap", "PMapErr(Seq)", "lazy.PMap"} {
			var held gauge // in bytes
			var heaps journal[int64]
			task := func(_ context.Context, item []byte) ([]byte, error) {
				if item[0] == 0 {
					time.Sleep(delay.first)
				}
				if held.peak() > limit {
					return nil, nil // The test has failed: spare the machine.
				}
				size := (20 + int(item[0])*7%31) * 1e6
				held.add(size)
				defer func() { heaps.add(heapInUse()) }()
				return bytes.Repeat(item, size), nil
			}
			src := plainStream(cpiter.Map(cpiter.Range(n), func(i int) []byte { return []byte{byte(i)} }))
			for result, err := range bulkyVariant(name).call(stageArgs[[]byte]{context.Background(), cp.NewPool(4), src, task, nil}).fallible() {
				require.NoError(t, err)
				time.Sleep(delay.writer)
				held.add(-len(result))
			}
			heap := slices.Max(heaps.all())
			t.Logf("%s: %d MB of results at most, in a heap of %d MB with its garbage", name, held.peak()/1e6, heap/1e6)
			assert.Less(t, heap, int64(limit), name)
			runtime.GC()
		}
	})
}

// A keepsake is a result large enough to have an allocation of its own.
type keepsake [64]byte

func TestResultsThatNobodyCanReadAreDiscarded(t *testing.T) {
	const pile, most = 1000, 30_000
	test := func(t *testing.T, v variant[*keepsake], hooked bool) {
		var pulled, made, freed, discarded atomic.Int64
		src := plainStream(func(yield func(*keepsake) bool) {
			for freed.Load() < pile && pulled.Load() < most {
				if pulled.Add(1)%pile == 0 {
					collectGarbage()
				}
				if !assert.True(t, yield(nil), "the work still gets done") {
					return
				}
			}
			assert.GreaterOrEqual(t, freed.Load(), int64(pile), "results freed while the stage runs")
		})
		task := func(context.Context, *keepsake) (*keepsake, error) {
			made.Add(1)
			result := new(keepsake)
			runtime.AddCleanup(result, func(n int64) { freed.Add(n) }, 1)
			return result, nil
		}
		var opts []cp.Option
		if hooked {
			opts = append(opts, cp.OnDiscard(func(*keepsake) { discarded.Add(1) }))
		}

		ctx, _ := cancellable(t)
		p := cp.NewPool(2)
		v.call(stageArgs[*keepsake]{ctx, p, src, task, opts})
		p.StopAndWait()
		assert.Equal(t, pulled.Load(), made.Load())
		if hooked && !t.Failed() {
			assert.True(t, onceCollected(func() bool { return discarded.Load() == made.Load() }), "each goes to OnDiscard")
		}
	}
	eachRealVariant(t, isEager|hasSource, func(t *testing.T, v variant[*keepsake]) {
		test(t, v, false)
		test(t, v, true)
	})
}

func TestResultsThatCanStillBeReadSurviveTheCollector(t *testing.T) {
	const n = 3000
	eachRealVariant(t, isEager|hasSource, func(t *testing.T, v variant[int]) {
		// The collector runs once while only glue holds the results, and once while
		// only the loop does.
		piled := make(chan struct{})
		src := plainStream(cpiter.Filter(cpiter.Range(n), func(i int) bool {
			if i == n/2 || i == n-100 {
				collectGarbage()
			}
			if i == n/2 {
				close(piled)
			}
			return true
		}))
		results := v.call(stageArgs[int]{context.Background(), cp.NewPool(2), src, echoTask, nil})
		glue := cpiter.FilterErr(results.glued().fallible(), func(int) bool { return true })
		received(t, piled)

		got, err := cpiter.Collect(glue)
		require.NoError(t, err)
		assert.Equal(t, upTo(n), slices.Sorted(slices.Values(got)))
	})
}

func TestResultsThatNobodyCanReadAreDiscardedAmongErrorsOfTheSource(t *testing.T) {
	ctx, _ := cancellable(t)
	step, stepped := make(chan int), make(chan struct{})
	defer close(step)
	src := func(yield func(int, error) bool) {
		yield(0, nil)
		for n := range step {
			for range n {
				yield(0, errTask)
			}
			stepped <- struct{}{}
		}
	}
	cp.PMapErr(ctx, cp.NewPool(2), echoTask, src, cp.ContinueOnError())
	time.Sleep(10 * time.Millisecond)
	collectGarbage()
	collectGarbage()
	before := heapInUse()
	step <- 500_000
	<-stepped
	assert.Less(t, heapInUse()-before, int64(4<<20))
}

func TestResultsThatNobodyCanReadFillNoBacklog(t *testing.T) {
	const backlog = 500
	var pulled, discarded atomic.Int64
	src := func(yield func(int) bool) {
		for left := 2 * backlog; left > 0 && yield(0); {
			pulled.Add(1)
			if discarded.Load() == 0 {
				collectGarbage()
			} else {
				left--
			}
		}
	}
	p := cp.NewPool(2)
	cp.PMap(p, itself, src, cp.WithBacklog(backlog), cp.OnDiscard(func(int) { discarded.Add(1) }))
	received(t, p.Stop())
	assert.Equal(t, pulled.Load(), discarded.Load())
}
