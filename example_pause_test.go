package claypoole_test

import (
	"context"
	"fmt"

	cp "github.com/claypoole/claypoole"
)

// A paused pool accepts tasks, and starts them when it is resumed.
func ExamplePool_Pause() {
	pool := cp.NewPool(2)
	resume := pool.Pause()
	task, err := pool.Submit(context.Background(), func(context.Context) error {
		fmt.Println("running")
		return nil
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	fmt.Println("waiting:", pool.Stats().Waiting)
	resume()
	fmt.Println(task.Wait())
	// Output:
	// waiting: 1
	// running
	// <nil>
}
