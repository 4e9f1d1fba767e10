package iter_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

func ExampleEnumerate() {
	for i, step := range iter.Enumerate(slices.Values([]string{"shape", "fire"})) {
		fmt.Println(i, step)
	}
	// Output:
	// 0 shape
	// 1 fire
}

// With PFor2, Zip maps a function over two sequences.
func ExampleZip() {
	pairs := iter.Zip(slices.Values([]string{"a", "b", "c"}), iter.Count())
	fmt.Printf("%q\n", slices.Collect(cp.PFor2(cp.NewPool(2), pairs, strings.Repeat)))
	// Output: ["" "b" "cc"]
}

// The inner sequence may depend on the outer item.
func ExampleNest() {
	for i, j := range iter.Nest(iter.Range(3), iter.Range) {
		fmt.Println(i, j)
	}
	// Output:
	// 1 0
	// 2 0
	// 2 1
}

func ExampleTake() {
	fmt.Println(slices.Collect(iter.Take(iter.Count(), 3)))
	// Output: [0 1 2]
}

func ExampleFilter() {
	odd := func(n int) bool { return n%2 == 1 }
	fmt.Println(slices.Collect(iter.Filter(iter.Range(8), odd)))
	// Output: [1 3 5 7]
}

func ExampleFilterErr() {
	lines := iter.Lines(strings.NewReader("# colours\nred\nblue\n"))
	notComment := func(line string) bool { return !strings.HasPrefix(line, "#") }
	fmt.Println(iter.Collect(iter.FilterErr(lines, notComment)))
	// Output: [red blue] <nil>
}

// After a map whose tasks return slices, Flatten makes it a flat-map.
func ExampleFlatten() {
	lines := slices.Values([]string{"wet clay", "", "hot kiln"})
	words := iter.Flatten(cp.PMap(cp.NewPool(2), strings.Fields, lines))
	fmt.Printf("%q\n", slices.Collect(words))
	// Output: ["wet" "clay" "hot" "kiln"]
}

func ExampleFlattenErr() {
	pages := func(yield func([]string, error) bool) {
		if yield([]string{"cup", "jug"}, nil) {
			yield(nil, errors.New("page 2 is missing"))
		}
	}
	fmt.Println(iter.Collect(iter.FlattenErr(pages)))
	// Output: [cup jug] page 2 is missing
}

func ExampleBatch() {
	for batch := range iter.Batch(iter.Range(7), 3, 0) {
		fmt.Println(batch)
	}
	// Output:
	// [0 1 2]
	// [3 4 5]
	// [6]
}

// A quiet source does not hold back what it has already given.
func ExampleBatch_maxWait() {
	events := make(chan string, 1)
	events <- "login"
	for batch := range iter.Batch(iter.FromChan(events), 100, time.Millisecond) {
		fmt.Println(batch)
		close(events)
	}
	// Output: [login]
}

// The partial batch comes before the error.
func ExampleBatchErr() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	numbers := cp.PMapErr(context.Background(), cp.NewPool(2), parse, slices.Values([]string{"1", "2", "3", "x"}))
	for batch, err := range iter.BatchErr(numbers, 2, 0) {
		fmt.Println(batch, err)
	}
	// Output:
	// [1 2] <nil>
	// [3] <nil>
	// [] strconv.Atoi: parsing "x": invalid syntax
}

func ExampleCollect() {
	parse := func(_ context.Context, s string) (bool, error) { return strconv.ParseBool(s) }
	answers := slices.Values([]string{"true", "0", "maybe", "1"})
	fmt.Println(iter.Collect(cp.PMapErr(context.Background(), cp.NewPool(2), parse, answers)))
	// Output: [true false] strconv.ParseBool: parsing "maybe": invalid syntax
}

func ExampleMap() {
	fmt.Println(slices.Collect(iter.Map(slices.Values([]string{"a", "b"}), strings.ToUpper)))
	// Output: [A B]
}

func ExampleMapErr() {
	fmt.Println(iter.Collect(iter.MapErr(iter.Lines(strings.NewReader("1\n2\nthree\n")), strconv.Atoi)))
	// Output: [1 2] strconv.Atoi: parsing "three": invalid syntax
}

func ExampleTakeErr() {
	fmt.Println(iter.Collect(iter.TakeErr(iter.Lines(strings.NewReader("a\nb\nc\n")), 2)))
	// Output: [a b] <nil>
}
