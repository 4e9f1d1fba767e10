package iter_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/claypoole/claypoole/iter"
)

// Each batch holds at most 8 bytes, but for an item that is larger by itself.
func ExampleBatchBy() {
	words := slices.Values([]string{"cup", "bowl", "jug", "earthenware", "mug", "vase"})
	size := func(word string) int64 { return int64(len(word)) }
	for batch := range iter.BatchBy(words, 8, size, 0) {
		fmt.Println(batch)
	}
	// Output:
	// [cup bowl]
	// [jug]
	// [earthenware]
	// [mug vase]
}

func ExampleBatchByErr() {
	words := func(yield func(string, error) bool) {
		if yield("cup", nil) && yield("bowl", nil) && yield("jug", nil) {
			yield("", errors.New("connection lost"))
		}
	}
	size := func(word string) int64 { return int64(len(word)) }
	for batch, err := range iter.BatchByErr(words, 8, size, 0) {
		fmt.Println(batch, err)
	}
	// Output:
	// [cup bowl] <nil>
	// [jug] <nil>
	// [] connection lost
}
