package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// A pool is a limit that all its users share. It needs no shutdown.
func ExampleNewPool() {
	pool := cp.NewPool(2)
	trimmed := cp.PMap(pool, strings.TrimSpace, slices.Values([]string{" clay ", "kiln\n"}))
	fmt.Println(slices.Collect(cp.PMap(pool, strings.ToUpper, trimmed)))
	// Output: [CLAY KILN]
}

// On a serial pool an eager map has finished by the time that it returns.
func ExampleSerial() {
	squares := cp.PFor(cp.Serial(), iter.Range(3), func(n int) int {
		fmt.Println("squaring", n)
		return n * n
	})
	fmt.Println("returned")
	fmt.Println(slices.Collect(squares))
	// Output:
	// squaring 0
	// squaring 1
	// squaring 2
	// returned
	// [0 1 4]
}

func ExampleWithName() {
	pool := cp.NewPool(4, cp.WithName("thumbnails"))
	fmt.Println(pool.Stats().Name)
	// Output: thumbnails
}

func ExampleWithQueueSize() {
	pool := cp.NewPool(1, cp.WithQueueSize(1))
	defer pool.StopAndWait()
	release := make(chan struct{})
	defer close(release)

	for range 3 {
		if err := pool.TryGo(func() { <-release }); errors.Is(err, cp.ErrQueueFull) {
			stats := pool.Stats()
			fmt.Println("full, with", stats.Running, "running and", stats.Waiting, "waiting")
		}
	}
	// Output: full, with 1 running and 1 waiting
}

// The handler hears of a panic even when nobody waits for the task.
func ExampleWithPanicHandler() {
	pool := cp.NewPool(2, cp.WithPanicHandler(func(p *cp.PanicError) {
		fmt.Println("a task panicked:", p.Value)
	}))
	if err := pool.Go(func() { panic("cracked pot") }); err != nil {
		fmt.Println(err)
	}
	pool.StopAndWait()
	// Output: a task panicked: cracked pot
}

func ExamplePool_Go() {
	pool := cp.NewPool(4)
	var sum atomic.Int64
	for n := range int64(5) {
		if err := pool.Go(func() { sum.Add(n) }); err != nil {
			fmt.Println(err)
		}
	}
	pool.StopAndWait()
	fmt.Println(sum.Load())
	// Output: 10
}

// With no queue, TryGo sheds whatever cannot start at once.
func ExamplePool_TryGo() {
	pool := cp.NewPool(1, cp.WithQueueSize(0))
	defer pool.StopAndWait()
	release := make(chan struct{})
	defer close(release)

	for _, job := range []string{"first", "second"} {
		if err := pool.TryGo(func() { <-release }); errors.Is(err, cp.ErrQueueFull) {
			fmt.Println("too busy for the", job, "job")
		}
	}
	// Output: too busy for the second job
}

// A subpool keeps one kind of work from taking all of its parent's slots.
func ExamplePool_NewSubpool() {
	pool := cp.NewPool(8)
	reports := pool.NewSubpool(2)
	release := make(chan struct{})
	for range 5 {
		if err := reports.Go(func() { <-release }); err != nil {
			fmt.Println(err)
		}
	}
	stats := pool.Stats()
	fmt.Println(stats.Running, "running,", stats.Waiting, "waiting")

	close(release)
	pool.StopAndWait()
	// Output: 2 running, 3 waiting
}

func ExamplePool_WithPriority() {
	pool := cp.NewPool(1)
	release := make(chan struct{})
	err := errors.Join(
		pool.Go(func() { <-release }), // the others have to wait
		pool.WithPriority(-1).Go(func() { fmt.Println("background") }),
		pool.Go(func() { fmt.Println("normal") }),
		pool.WithPriority(1).Go(func() { fmt.Println("urgent") }),
	)
	if err != nil {
		fmt.Println(err)
	}
	close(release)
	pool.StopAndWait()
	// Output:
	// urgent
	// normal
	// background
}

// These two tasks need each other, so they finish only once the pool has grown.
func ExamplePool_Resize() {
	pool := cp.NewPool(1)
	messages := make(chan string)
	err := errors.Join(
		pool.Go(func() { fmt.Println(<-messages) }),
		pool.Go(func() { messages <- "both are running" }),
	)
	if err != nil {
		fmt.Println(err)
	}
	pool.Resize(2)
	pool.StopAndWait()
	// Output: both are running
}

func ExamplePool_Stats() {
	pool := cp.NewPool(4)
	validate := func(_ context.Context, s string) error {
		_, err := strconv.Atoi(s)
		return err
	}
	fields := slices.Values([]string{"1", "two", "3"})
	if err := cp.PDoseqErr(context.Background(), pool, fields, validate, cp.ContinueOnError()); err != nil {
		s := pool.Stats()
		fmt.Println(s.Submitted, "submitted:", s.Succeeded, "succeeded,", s.Failed, "failed")
	}
	// Output: 3 submitted: 2 succeeded, 1 failed
}
