package main

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

const keyCount = 1000

// skewedRace handles n events on 8 workers, those of one key one at a time and in
// order. One key has an eighth of the events, and each event sleeps for pause.
func skewedRace(n int, pause time.Duration) race {
	const size = 8
	random := rand.New(rand.NewPCG(1, 2))
	keys, names := make([]int, n), make([]string, n)
	for i := range keys {
		if random.IntN(8) > 0 {
			keys[i] = 1 + random.IntN(keyCount-1)
		}
		names[i] = strconv.Itoa(keys[i])
	}
	key := func(i int) int { return keys[i] }

	// The checksum depends on the order within each key.
	keyed := func(pause time.Duration, run func(n int, handle func(int))) job {
		return func(n int) int {
			var sums [keyCount]int
			run(n, func(i int) {
				time.Sleep(pause)
				sums[keys[i]] = inOrder(sums[keys[i]], i)
			})
			return inPlace(sums[:])
		}
	}
	limitBy := func(opts ...cp.Option) job {
		return keyed(pause, func(n int, handle func(int)) {
			cp.PDoseq(cp.NewPool(size), cpiter.Range(n), handle, append(opts, cp.LimitBy(key, 1))...)
		})
	}
	r := race{
		n: n, long: pause > 0, ours: limitBy(), also: readingFarAhead(limitBy),
		want: keyed(0, func(n int, handle func(int)) {
			for i := range n {
				handle(i)
			}
		}),
		peers: []contender{{"workers that each own a hash", keyed(pause, func(n int, handle func(int)) {
			hashedWorkers(size, n, key, handle)
		})}},
	}
	for _, batch := range []int{0, 16} {
		r.peers = append(r.peers, contender{pkgzName(batch), keyed(pause, func(n int, handle func(int)) {
			p := newPkgz(size, batch, handle).WithWorkerChanSize(farAhead / size / max(1, batch))
			feedPkgz(p.WithChunkFn(func(i int) string { return names[i] }), cpiter.Range(n))
		})})
	}
	return r
}

// hashedWorkers is the usual way to keep order within a key: each worker has a
// channel, and a key's items all go to the same one.
func hashedWorkers(size, n int, key func(int) int, handle func(int)) {
	var wg sync.WaitGroup
	lanes := make([]chan int, size)
	for w := range lanes {
		lanes[w] = make(chan int, farAhead/size)
		wg.Go(func() {
			for i := range lanes[w] {
				handle(i)
			}
		})
	}
	for i := range n {
		lanes[key(i)%size] <- i
	}
	for _, lane := range lanes {
		close(lane)
	}
	wg.Wait()
}
