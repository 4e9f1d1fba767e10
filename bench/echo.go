package main

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// echoRow shows whether a busy map starves the rest of its program. It times round
// trips to an echo server in this process while PMap runs tasks on a pool of 8.
func echoRow(name string, newTask func() func(int) int) row {
	return row{name, func(s settings) ([]line, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		go serveEcho(listener)
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return nil, err
		}
		defer conn.Close()

		task := newTask()
		var idle, busy []time.Duration
		for range s.rounds {
			idle = append(idle, roundTrips(conn, s.sample)...)
			stop := keepBusy(task)
			busy = append(busy, roundTrips(conn, 3*s.sample)...)
			stop()
		}
		median, tail := echoLine("median", busy, idle, 50), echoLine("99th percentile", busy, idle, 99)
		median.target, median.met = "< 1 ms", percentile(busy, 50) < time.Millisecond
		return []line{median, tail}, nil
	}}
}

func echoLine(detail string, busy, idle []time.Duration, p int) line {
	return line{
		detail: detail, ours: duration(float64(percentile(busy, p))),
		peer: "with no map running", theirs: duration(float64(percentile(idle, p))),
	}
}

func serveEcho(listener net.Listener) {
	conn := must(listener.Accept())
	defer conn.Close()
	// Hiding the connection's own WriteTo and ReadFrom makes this a plain read and write.
	must(io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}))
}

// keepBusy runs an endless map. It returns once results flow.
func keepBusy(task func(int) int) (stop func()) {
	var (
		stopped atomic.Bool
		wg      sync.WaitGroup
	)
	flowing := make(chan struct{})
	wg.Go(func() {
		first := true
		for range cp.PMap(cp.NewPool(8), task, cpiter.Count()) {
			if first {
				first = false
				close(flowing)
			}
			if stopped.Load() {
				return
			}
		}
	})
	<-flowing
	return func() {
		stopped.Store(true)
		wg.Wait()
	}
}

// roundTrips sends a byte about every millisecond for this long, and times each echo.
func roundTrips(conn net.Conn, period time.Duration) (times []time.Duration) {
	var b [1]byte
	for end := time.Now().Add(period); len(times) == 0 || time.Now().Before(end); {
		time.Sleep(time.Millisecond)
		start := time.Now()
		must(conn.Write(b[:]))
		must(io.ReadFull(conn, b[:]))
		times = append(times, time.Since(start))
	}
	return times
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[len(times)*p/100]
}
