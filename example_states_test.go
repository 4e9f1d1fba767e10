package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	cp "github.com/claypoole/claypoole"
)

// Tasks borrow a connection, and one is opened only when none is idle. A pool of
// one never needs a second.
func ExampleStates() {
	type connection struct{ queries int }
	connections := cp.NewStates(
		func(context.Context) (*connection, error) {
			fmt.Println("open")
			return new(connection), nil
		},
		func(c *connection) error {
			fmt.Println("close after", c.queries, "queries")
			return nil
		},
	)
	save := func(ctx context.Context, row string) error {
		return connections.Use(ctx, func(c *connection) error {
			c.queries++
			fmt.Println("insert", row)
			return nil
		})
	}

	err := cp.PDoseqErr(context.Background(), cp.NewPool(1), slices.Values([]string{"bowl", "vase"}), save)
	fmt.Println(errors.Join(err, connections.Close()))
	// Output:
	// open
	// insert bowl
	// insert vase
	// close after 2 queries
	// <nil>
}
