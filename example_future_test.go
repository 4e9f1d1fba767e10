package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	cp "github.com/claypoole/claypoole"
)

func ExampleSubmit() {
	answer, err := cp.Submit(context.Background(), cp.NewPool(2), func(context.Context) (int, error) {
		return 6 * 7, nil
	})
	if err != nil {
		fmt.Println("refused:", err)
		return
	}
	fmt.Println(answer.Wait())
	// Output: 42 <nil>
}

// When the pool is busy, the caller can fall back on something cheaper.
func ExampleTrySubmit() {
	pool := cp.NewPool(1, cp.WithQueueSize(0))
	release := make(chan struct{})
	defer close(release)
	if err := pool.Go(func() { <-release }); err != nil {
		fmt.Println(err)
	}

	page, err := cp.TrySubmit(context.Background(), pool, func(context.Context) (string, error) {
		return "a fresh page", nil
	})
	switch {
	case errors.Is(err, cp.ErrQueueFull):
		fmt.Println("a cached page")
	case err == nil:
		fmt.Println(page.Wait())
	}
	// Output: a cached page
}

func ExampleFuture_Wait() {
	port, err := cp.Submit(context.Background(), cp.NewPool(2), func(context.Context) (int, error) {
		return strconv.Atoi("http")
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	if _, err := port.Wait(); err != nil {
		fmt.Println(err)
	}
	// Output: strconv.Atoi: parsing "http": invalid syntax
}

func ExampleFuture_Done() {
	price, err := cp.Submit(context.Background(), cp.NewPool(2), func(context.Context) (float64, error) {
		return 9.5, nil
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	select {
	case <-price.Done():
		fmt.Println(price.Wait())
	case <-time.After(time.Minute):
		price.Cancel()
	}
	// Output: 9.5 <nil>
}

// A task that is already running decides what its future holds.
func ExampleFuture_Cancel() {
	started := make(chan struct{})
	search, err := cp.Submit(context.Background(), cp.NewPool(2), func(ctx context.Context) (string, error) {
		close(started)
		<-ctx.Done()
		return "the best so far", nil
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	<-started
	search.Cancel()
	fmt.Println(search.Wait())
	// Output: the best so far <nil>
}
