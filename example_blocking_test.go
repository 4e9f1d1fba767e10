package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	cp "github.com/claypoole/claypoole"
)

// The pool has one slot. The first task gives it up while it waits, so the
// second can run.
func ExampleBlocking() {
	fired := make(chan struct{})
	group := cp.NewPool(1).NewGroup(context.Background())
	group.Go(func(ctx context.Context) error {
		err := cp.Blocking(ctx, func() error {
			select {
			case <-fired:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
		if err == nil {
			fmt.Println("unload the kiln")
		}
		return err
	})
	group.Go(func(context.Context) error {
		fmt.Println("fire the kiln")
		close(fired)
		return nil
	})
	fmt.Println(group.Wait())
	// Output:
	// fire the kiln
	// unload the kiln
	// <nil>
}

// While a task backs off, its slot serves other items.
func ExampleSleep() {
	request := func(path string, attempt int) bool { return path != "/busy" || attempt == 3 }
	fetch := func(ctx context.Context, path string) (string, error) {
		attempt := 1
		for ; !request(path, attempt); attempt++ {
			if err := cp.Sleep(ctx, time.Duration(attempt)*time.Millisecond); err != nil {
				return "", err
			}
		}
		return fmt.Sprint(path, " on attempt ", attempt), nil
	}

	paths := slices.Values([]string{"/busy", "/about"})
	for page, err := range cp.PMapErr(context.Background(), cp.NewPool(1), fetch, paths) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(page)
	}
	// Output:
	// /busy on attempt 3
	// /about on attempt 1
}
