package iter_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/claypoole/claypoole/iter"
)

func ExampleGenerate() {
	// The context ends when the loop is left, so a query that is given it stops too.
	pages := iter.Generate(func(ctx context.Context, yield func(string) bool) error {
		for n := 1; ctx.Err() == nil; n++ {
			if n == 3 {
				return errors.New("page 3 is missing")
			}
			if !yield(fmt.Sprint("page ", n)) {
				break
			}
		}
		return nil
	})
	fmt.Println(iter.Collect(pages))
	// Output: [page 1 page 2] page 3 is missing
}

func ExampleUntil() {
	queue := make(chan string, 1) // It is never closed.
	queue <- "hello"

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for message, err := range iter.Until(ctx, iter.FromChan(queue)) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(message)
		cancel()
	}
	// Output:
	// hello
	// context canceled
}

func ExampleUntilErr() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for line, err := range iter.UntilErr(ctx, iter.Lines(strings.NewReader("one\ntwo\n"))) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(line)
		cancel()
	}
	// Output:
	// one
	// context canceled
}
