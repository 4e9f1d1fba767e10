package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	cp "github.com/claypoole/claypoole"
)

func ExamplePool_Stop() {
	pool := cp.NewPool(1)
	release := make(chan struct{})
	if err := pool.Go(func() { <-release; fmt.Println("accepted work finishes") }); err != nil {
		fmt.Println(err)
	}

	stopped := pool.Stop()
	if err := pool.Go(func() { fmt.Println("never runs") }); errors.Is(err, cp.ErrPoolStopped) {
		fmt.Println("new work is refused")
	}
	close(release)
	<-stopped
	// Output:
	// new work is refused
	// accepted work finishes
}

func ExamplePool_StopAndWait() {
	pool := cp.NewPool(1)
	for _, step := range []string{"shape", "fire"} {
		if err := pool.Go(func() { fmt.Println(step) }); err != nil {
			fmt.Println(err)
		}
	}
	pool.StopAndWait()
	fmt.Println("stopped")
	// Output:
	// shape
	// fire
	// stopped
}

// Work that outlasts the context is aborted.
func ExamplePool_Shutdown() {
	pool := cp.NewPool(2)
	task, err := pool.Submit(context.Background(), func(ctx context.Context) error {
		<-ctx.Done() // it would never finish by itself
		return context.Cause(ctx)
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.Shutdown(ctx))
	fmt.Println("aborted:", errors.Is(task.Wait(), cp.ErrPoolStopped))
	// Output:
	// context deadline exceeded
	// aborted: true
}

func ExamplePool_Stopped() {
	pool := cp.NewPool(2)
	fmt.Println(pool.Stopped())
	pool.Stop()
	fmt.Println(pool.Stopped())
	// Output:
	// false
	// true
}

// Go gives its task no context, but the task can watch the pool's.
func ExamplePool_Context() {
	ctx, abort := context.WithCancel(context.Background())
	pool := cp.NewPool(2, cp.WithContext(ctx))
	started := make(chan struct{})
	err := pool.Go(func() {
		close(started)
		<-pool.Context().Done()
		fmt.Println("told to give up")
	})
	if err == nil {
		<-started
	}
	abort()
	pool.StopAndWait()
	// Output: told to give up
}

// The end of the pool's context aborts its tasks, whatever their own contexts.
func ExampleWithContext() {
	ctx, abort := context.WithCancel(context.Background())
	defer abort()
	pool := cp.NewPool(2, cp.WithContext(ctx))

	group := pool.NewGroup(context.Background())
	group.Go(func(ctx context.Context) error {
		<-ctx.Done()
		return context.Cause(ctx)
	})
	abort()
	fmt.Println("aborted:", errors.Is(group.Wait(), cp.ErrPoolStopped))
	// Output: aborted: true
}
