package claypoole_test

import (
	"bytes"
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

// Nothing is opened before a value is needed, and an error of open is that Use's error.
func ExampleNewStates() {
	sessions := cp.NewStates(
		func(context.Context) (string, error) { return "", errors.New("the server is down") },
		func(string) error { return nil },
	)
	defer sessions.Close()

	fmt.Println(sessions.Use(context.Background(), func(session string) error {
		fmt.Println("using", session)
		return nil
	}))
	// Output: the server is down
}

// A value comes as its last user left it.
func ExampleStates_Use() {
	buffers := cp.NewStates(
		func(context.Context) (*bytes.Buffer, error) { return new(bytes.Buffer), nil },
		func(*bytes.Buffer) error { return nil },
	)
	defer buffers.Close()

	for _, pot := range []string{"bowl", "vase"} {
		err := buffers.Use(context.Background(), func(b *bytes.Buffer) error {
			fmt.Printf("found %q\n", b)
			b.Reset()
			_, err := b.WriteString(pot)
			return err
		})
		if err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// found ""
	// found "bowl"
}

// Close returns the errors of closing the values, and nothing is lent after it.
func ExampleStates_Close() {
	ctx := context.Background()
	logs := cp.NewStates(
		func(context.Context) (string, error) { return "kiln.log", nil },
		func(name string) error { return fmt.Errorf("closing %s: the disk is full", name) },
	)
	write := func(string) error { return nil }

	fmt.Println(logs.Use(ctx, write))
	fmt.Println(logs.Close())
	fmt.Println(logs.Use(ctx, write))
	// Output:
	// <nil>
	// closing kiln.log: the disk is full
	// claypoole: States is closed
}
