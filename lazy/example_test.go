package lazy_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
	"github.com/claypoole/claypoole/lazy"
)

// Nothing runs until the loop begins, and then only a little ahead of it, so
// the source may be endless.
func ExamplePMap() {
	square := func(n int) int { return n * n }
	for n := range lazy.PMap(cp.NewPool(4), square, iter.Count()) {
		if n > 10 {
			break
		}
		fmt.Println(n)
	}
	// Output:
	// 0
	// 1
	// 4
	// 9
}

// With no buffer, an item runs only when the loop asks for its result.
func ExamplePMap_noBuffer() {
	load := func(page int) int {
		fmt.Println("loading page", page)
		return page
	}
	for page := range iter.Take(lazy.PMap(cp.NewPool(4), load, iter.Count(), cp.WithBuffer(0)), 2) {
		fmt.Println("showing page", page)
	}
	// Output:
	// loading page 0
	// showing page 0
	// loading page 1
	// showing page 1
}

func ExampleUPMap() {
	for word := range lazy.UPMap(cp.NewPool(2), strings.ToUpper, slices.Values([]string{"glaze", "slip"})) {
		fmt.Println(word)
	}
	// Unordered output:
	// GLAZE
	// SLIP
}

func ExamplePMapErr() {
	parse := func(_ context.Context, line string) (time.Duration, error) { return time.ParseDuration(line) }
	lines := iter.Lines(strings.NewReader("90s\n1.5h\nsoon\n"))

	durations := lazy.PMapErr(context.Background(), cp.NewPool(2), parse, lines)
	fmt.Println(iter.Collect(durations))
	// Output: [1m30s 1h30m0s] time: invalid duration "soon"
}

func ExampleUPMapErr() {
	parse := func(_ context.Context, s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	weights := slices.Values([]string{"1.5", "2", "0.25"})

	total := 0.0
	for weight, err := range lazy.UPMapErr(context.Background(), cp.NewPool(2), parse, weights) {
		if err != nil {
			fmt.Println(err)
			return
		}
		total += weight
	}
	fmt.Println(total)
	// Output: 3.75
}

// A lazy sequence runs afresh each time that it is ranged over.
func ExamplePFor() {
	factor := 2
	multiples := lazy.PFor(cp.NewPool(2), iter.Range(4), func(n int) int {
		return n * factor
	})
	fmt.Println(slices.Collect(multiples))
	factor = 10
	fmt.Println(slices.Collect(multiples))
	// Output:
	// [0 2 4 6]
	// [0 10 20 30]
}

func ExampleUPFor() {
	powers := lazy.UPFor(cp.NewPool(2), iter.Range(5), func(n int) int {
		return 1 << n
	})
	fmt.Println(slices.Sorted(powers))
	// Output: [1 2 4 8 16]
}

func ExamplePFor2() {
	prices, quantities := slices.Values([]int{5, 20, 3}), slices.Values([]int{2, 1, 10})
	costs := lazy.PFor2(cp.NewPool(2), iter.Zip(prices, quantities), func(price, quantity int) int {
		return price * quantity
	})
	fmt.Println(slices.Collect(costs))
	// Output: [10 20 30]
}

func ExampleUPFor2() {
	settings := map[string]string{"colour": "blue", "finish": "matte"}
	pairs := lazy.UPFor2(cp.NewPool(2), maps.All(settings), func(key, value string) string {
		return key + "=" + value
	})
	fmt.Println(slices.Sorted(pairs))
	// Output: [colour=blue finish=matte]
}

func ExamplePCalls() {
	greeting := "hello"
	forms := lazy.PCalls(cp.NewPool(2),
		func() string { return strings.ToUpper(greeting) },
		func() string { return strconv.Quote(greeting) },
	)
	greeting = "goodbye" // neither has been called yet
	fmt.Println(slices.Collect(forms))
	// Output: [GOODBYE "goodbye"]
}

func ExampleUPCalls() {
	quotes := lazy.UPCalls(cp.NewPool(2),
		func() int { return 120 },
		func() int { return 95 },
	)
	fmt.Println("cheapest:", slices.Min(slices.Collect(quotes)))
	// Output: cheapest: 95
}
