package iter_test

import (
	"fmt"
	"slices"
	"strings"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

func ExampleRange() {
	fmt.Println(slices.Collect(iter.Range(4)))
	// Output: [0 1 2 3]
}

func ExampleCount() {
	for n := range iter.Count() {
		if n*n > 200 {
			fmt.Println(n)
			break
		}
	}
	// Output: 15
}

func ExampleFromChan() {
	orders := make(chan string)
	go func() {
		defer close(orders)
		orders <- "bowl"
		orders <- "vase"
	}()
	for order := range cp.PMap(cp.NewPool(2), strings.ToUpper, iter.FromChan(orders)) {
		fmt.Println(order)
	}
	// Output:
	// BOWL
	// VASE
}

func ExampleLines() {
	for line, err := range iter.Lines(strings.NewReader("first\r\n\nlast")) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%q\n", line)
	}
	// Output:
	// "first"
	// ""
	// "last"
}
