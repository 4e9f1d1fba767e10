package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	cp "github.com/claypoole/claypoole"
)

func ExamplePool_NewGroup() {
	var profile, orders string
	group := cp.NewPool(4).NewGroup(context.Background())
	group.Go(func(context.Context) error {
		profile = "a regular customer"
		return nil
	})
	group.Go(func(context.Context) error {
		orders = "two orders"
		return nil
	})
	if err := group.Wait(); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(profile, "with", orders)
	// Output: a regular customer with two orders
}

// A task may add tasks to its own group.
func ExampleGroup_Go() {
	links := map[string][]string{"/": {"/docs", "/blog"}, "/docs": {"/docs/install"}}
	group := cp.NewPool(2).NewGroup(context.Background())

	var crawl func(page string)
	crawl = func(page string) {
		group.Go(func(context.Context) error {
			fmt.Println(page)
			for _, link := range links[page] {
				crawl(link)
			}
			return nil
		})
	}
	crawl("/")
	if err := group.Wait(); err != nil {
		fmt.Println(err)
	}
	// Unordered output:
	// /
	// /docs
	// /docs/install
	// /blog
}

// A refused TryGo does the group no harm.
func ExampleGroup_TryGo() {
	group := cp.NewPool(1, cp.WithQueueSize(0)).NewGroup(context.Background())
	release := make(chan struct{})
	task := func(context.Context) error {
		<-release
		return nil
	}
	group.Go(task)
	fmt.Println("queue full:", errors.Is(group.TryGo(task), cp.ErrQueueFull))

	close(release)
	fmt.Println(group.Wait())
	// Output:
	// queue full: true
	// <nil>
}

// Wait returns the first error, not the cancellations that it caused.
func ExampleGroup_Wait() {
	group := cp.NewPool(2).NewGroup(context.Background())
	group.Go(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	group.Go(func(context.Context) error { return errors.New("disk full") })
	fmt.Println(group.Wait())
	// Output: disk full
}

func ExampleGroup_Stop() {
	group := cp.NewPool(2).NewGroup(context.Background())
	for range 10 {
		group.Go(func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
	}
	group.Stop()
	fmt.Println("stopped:", errors.Is(group.Wait(), cp.ErrGroupStopped))
	// Output: stopped: true
}

// Code outside the group can learn of a failure without waiting for the rest.
func ExampleGroup_Context() {
	group := cp.NewPool(2).NewGroup(context.Background())
	group.Go(func(context.Context) error { return errors.New("connection lost") })

	<-group.Context().Done()
	fmt.Println("cause:", context.Cause(group.Context()))
	fmt.Println("result:", group.Wait())
	// Output:
	// cause: connection lost
	// result: connection lost
}

func ExampleNewResultGroup() {
	group := cp.NewResultGroup[int](context.Background(), cp.NewPool(4))
	for n := range 5 {
		group.Go(func(context.Context) (int, error) { return n * n, nil })
	}
	fmt.Println(group.Wait())
	// Output: [0 1 4 9 16] <nil>
}

// Results come in the order of the calls to Go, whichever task ends first.
func ExampleResultGroup_Go() {
	group := cp.NewResultGroup[string](context.Background(), cp.NewPool(2))
	release := make(chan struct{})
	group.Go(func(context.Context) (string, error) {
		<-release
		return "slow", nil
	})
	group.Go(func(context.Context) (string, error) {
		defer close(release)
		return "quick", nil
	})
	fmt.Println(group.Wait())
	// Output: [slow quick] <nil>
}

// A refused TryGo takes no place in the results.
func ExampleResultGroup_TryGo() {
	group := cp.NewResultGroup[string](context.Background(), cp.NewPool(1, cp.WithQueueSize(1)))
	release := make(chan struct{})
	for _, name := range []string{"a", "b", "c"} {
		err := group.TryGo(func(context.Context) (string, error) {
			<-release
			return name, nil
		})
		if errors.Is(err, cp.ErrQueueFull) {
			fmt.Println("no room for", name)
		}
	}
	close(release)
	fmt.Println(group.Wait())
	// Output:
	// no room for c
	// [a b] <nil>
}

// A task that failed or was skipped leaves a zero value in its place.
func ExampleResultGroup_Wait() {
	group := cp.NewResultGroup[int](context.Background(), cp.NewPool(1))
	for _, field := range []string{"1", "two", "3"} {
		group.Go(func(context.Context) (int, error) { return strconv.Atoi(field) })
	}
	fmt.Println(group.Wait())
	// Output: [1 0 0] strconv.Atoi: parsing "two": invalid syntax
}

func ExampleResultGroup_Stop() {
	group := cp.NewResultGroup[string](context.Background(), cp.NewPool(2))
	group.Go(func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	group.Stop()
	results, err := group.Wait()
	fmt.Printf("%q, stopped: %v\n", results, errors.Is(err, cp.ErrGroupStopped))
	// Output: [""], stopped: true
}

// Success leaves the context alive, so results that depend on it stay usable.
func ExampleResultGroup_Context() {
	group := cp.NewResultGroup[string](context.Background(), cp.NewPool(2))
	group.Go(func(context.Context) (string, error) { return "an open stream", nil })
	fmt.Println(group.Wait())
	fmt.Println("cancelled:", group.Context().Err() != nil)
	// Output:
	// [an open stream] <nil>
	// cancelled: false
}
