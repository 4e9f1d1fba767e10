package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/destel/rill"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// moreRows vary the items, the tasks, the pool and the context. They have no targets.
func moreRows() []row {
	light := ints(trivial)
	type wide [32]int
	wides := numbered(
		func(i int) wide { return wide{i} },
		func(w wide) wide { w[31] = trivial(w[0]); return w },
		func(w wide) int { return w[31] })
	pointers := numbered(func(i int) *int { return &i }, func(p *int) *int { return p }, func(p *int) int { return *p })
	rows := []row{
		cancellableRow("cancellable/pmaperr", func(ctx context.Context) race {
			r := light.orderedRace(8, many)
			r.ours = light.stageErr(ctx, cp.PMapErr, 8)
			return r
		}),
		cancellableRow("cancellable/group", func(ctx context.Context) race { return groupRace(ctx, many) }),
		cancellableRow("cancellable/submit-1000", func(ctx context.Context) race { return futureRace(ctx, 1000, many) }),
		timed("pmap/256-byte-items", func() race { return wides.orderedRace(8, many) }),
		timed("pmap/pointer-items", func() race { return pointers.orderedRace(8, many) }),
		timed("pmap/32KiB-stack", func() race { return ints(deep).orderedRace(8, many/10) }),
		timed("pmap/unlimited-peers-200", func() race {
			r := light.orderedRace(200, many)
			r.ours = light.stage(cp.PMap, cp.Unlimited)
			return r
		}),
		// The callers share one pool. The peers cannot, and have 8 goroutines for each call.
		timed("100-callers/pmap/call-of-10", func() race {
			r := light.orderedRace(8, 10)
			r.ours = light.stageOn(cp.NewPool(8))
			r = r.wholeCalls().wrap(spread(100))
			r.n = 5000
			return r
		}),
		timed("100-callers/go", func() race { return goRace(many).wrap(spread(100)) }),
		timed("idle/lone-item", loneItemRace),
		timed("idle/8-sleepers", func() race {
			r := ints(func(i int) int { time.Sleep(100 * time.Millisecond); return i }).orderedRace(8, 8)
			r.want, r.showCPU, r.long = ints(same).plainLoop, true, true
			return r
		}),
		httpRow("http/pool-32", 32),
	}
	for _, size := range []int{1, 3, 1000} {
		rows = append(rows, timed(fmt.Sprint("pmap/odd-sizes/pool-", size), func() race {
			return light.orderedRaceOf(cp.PMap, size, many)
		}))
	}
	return rows
}

// cancellableRow gives a race a context that could end, but does not.
func cancellableRow(name string, build func(context.Context) race) row {
	return row{name, func(s settings) ([]line, error) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		return timed(name, func() race { return build(ctx) }).measure(s)
	}}
}

// loneItemRace sends each item only once it has the result of the one before.
func loneItemRace() race {
	lone := func(results func(in <-chan int) iter.Seq2[int, error]) job {
		return func(n int) (sum int) {
			in, sent := make(chan int, 1), 1
			in <- 0
			for r, err := range results(in) {
				if sum = inOrder(sum, must(r, err)); sent == n {
					close(in)
				} else {
					in <- sent
					sent++
				}
			}
			return sum
		}
	}
	return race{
		n: many / 10, want: ints(trivial).plainLoop,
		ours: lone(func(in <-chan int) iter.Seq2[int, error] {
			return cp.PMapErr(context.Background(), cp.NewPool(8), withContext(trivial), cpiter.FromChan(in))
		}),
		peers: []contender{{"rill", lone(func(in <-chan int) iter.Seq2[int, error] {
			return rill.ToSeq2(rill.OrderedMap(rill.FromChan(in, nil), 8, withError(trivial)))
		})}},
	}
}

// httpRow fetches pages with log-normal latencies from a server in this process.
func httpRow(name string, size int) row {
	page := func(i int) []byte { return fmt.Appendln(nil, "page", i) }
	digest := func(b []byte) int { return appendOutput(0, b) }
	return row{name, func(s settings) ([]line, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			i := must(strconv.Atoi(r.URL.RawQuery))
			time.Sleep(latency(i, 2*time.Millisecond))
			must(w.Write(page(i)))
		}))
		defer server.Close()
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: size}}
		r := numbered(same, func(i int) []byte {
			resp, err := client.Get(fmt.Sprint(server.URL, "?", i))
			check(err)
			defer resp.Body.Close()
			return must(io.ReadAll(resp.Body))
		}, digest).orderedRace(size, 2000)
		r.want, r.long = numbered(same, page, digest).plainLoop, true
		return timed(name, func() race { return r }).measure(s)
	}}
}
