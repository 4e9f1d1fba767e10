package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	cp "github.com/claypoole/claypoole"
)

// The first error is the pool's refusal. The task's own comes from Wait.
func ExamplePool_Submit() {
	task, err := cp.NewPool(2).Submit(context.Background(), func(context.Context) error {
		fmt.Println("sending the invoice")
		return nil
	})
	if err != nil {
		fmt.Println("refused:", err)
		return
	}
	fmt.Println(task.Wait())
	// Output:
	// sending the invoice
	// <nil>
}

func ExamplePool_TrySubmit() {
	pool := cp.NewPool(1, cp.WithQueueSize(0))
	watch := func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	}
	for range 2 {
		task, err := pool.TrySubmit(context.Background(), watch)
		if errors.Is(err, cp.ErrQueueFull) {
			fmt.Println("no room")
		} else if err == nil {
			fmt.Println("accepted")
			defer task.Cancel()
		}
	}
	// Output:
	// accepted
	// no room
}

func ExampleTask_Wait() {
	task, err := cp.NewPool(2).Submit(context.Background(), func(context.Context) error {
		return errors.New("out of paper")
	})
	if err == nil {
		err = task.Wait()
	}
	fmt.Println(err)
	// Output: out of paper
}

func ExampleTask_Done() {
	task, err := cp.NewPool(2).Submit(context.Background(), func(context.Context) error { return nil })
	if err != nil {
		fmt.Println(err)
		return
	}
	select {
	case <-task.Done():
		fmt.Println("finished:", task.Wait())
	case <-time.After(time.Minute):
		fmt.Println("still working")
	}
	// Output: finished: <nil>
}

func ExampleTask_Cancel() {
	task, err := cp.NewPool(2).Submit(context.Background(), func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	task.Cancel()
	fmt.Println(task.Wait())
	// Output: context canceled
}
