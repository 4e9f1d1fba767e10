package claypoole_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

func ExamplePMap() {
	words := slices.Values([]string{"clay", "wheel", "kiln"})
	for word := range cp.PMap(cp.NewPool(4), strings.ToUpper, words) {
		fmt.Println(word)
	}
	// Output:
	// CLAY
	// WHEEL
	// KILN
}

// A task may wait for a map on its own pool, even when it holds the only slot.
func ExamplePMap_nested() {
	pool := cp.NewPool(1)
	shout := func(line string) []string {
		return slices.Collect(cp.PMap(pool, strings.ToUpper, slices.Values(strings.Fields(line))))
	}
	for words := range cp.PMap(pool, shout, slices.Values([]string{"wet clay", "hot kiln"})) {
		fmt.Println(words)
	}
	// Output:
	// [WET CLAY]
	// [HOT KILN]
}

// A slow item does not hold back the ones after it.
func ExampleUPMap() {
	release := make(chan struct{})
	work := func(name string) string {
		if name == "slow" {
			<-release
		}
		return name
	}
	for name := range cp.UPMap(cp.NewPool(2), work, slices.Values([]string{"slow", "quick"})) {
		fmt.Println(name)
		if name == "quick" {
			close(release)
		}
	}
	// Output:
	// quick
	// slow
}

// The loop gets every result before the first failed item, then its error.
func ExamplePMapErr() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fields := slices.Values([]string{"1", "2", "three", "4"})

	for n, err := range cp.PMapErr(context.Background(), cp.NewPool(4), parse, fields) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(n)
	}
	// Output:
	// 1
	// 2
	// strconv.Atoi: parsing "three": invalid syntax
}

// Leaving the loop cancels the tasks still running, so the first answer wins.
func ExampleUPMapErr() {
	ask := func(ctx context.Context, mirror string) (string, error) {
		if mirror != "near" {
			<-ctx.Done() // these never answer
			return "", context.Cause(ctx)
		}
		return "an answer from " + mirror, nil
	}
	mirrors := slices.Values([]string{"far", "near", "farther"})

	for answer, err := range cp.UPMapErr(context.Background(), cp.NewPool(3), ask, mirrors) {
		fmt.Println(answer, err)
		break
	}
	// Output: an answer from near <nil>
}

func ExamplePFor() {
	squares := cp.PFor(cp.NewPool(4), iter.Range(5), func(n int) int {
		return n * n
	})
	fmt.Println(slices.Collect(squares))
	// Output: [0 1 4 9 16]
}

func ExampleUPFor() {
	squares := cp.UPFor(cp.NewPool(4), iter.Range(5), func(n int) int {
		return n * n
	})
	sum := 0
	for square := range squares { // a sum needs no order
		sum += square
	}
	fmt.Println(sum)
	// Output: 30
}

func ExamplePFor2() {
	steps := []string{"shape", "dry", "fire"}
	lines := cp.PFor2(cp.NewPool(4), slices.All(steps), func(i int, step string) string {
		return fmt.Sprintf("%d. %s", i+1, step)
	})
	for line := range lines {
		fmt.Println(line)
	}
	// Output:
	// 1. shape
	// 2. dry
	// 3. fire
}

func ExampleUPFor2() {
	stock := map[string]int{"bowls": 3, "cups": 12}
	lines := cp.UPFor2(cp.NewPool(4), maps.All(stock), func(item string, n int) string {
		return fmt.Sprint(n, " ", item)
	})
	for line := range lines {
		fmt.Println(line)
	}
	// Unordered output:
	// 3 bowls
	// 12 cups
}

func ExamplePCalls() {
	const text = "wet clay on the wheel"
	counts := cp.PCalls(cp.NewPool(2),
		func() int { return len(text) },
		func() int { return len(strings.Fields(text)) },
	)
	fmt.Println(slices.Collect(counts))
	// Output: [21 5]
}

func ExampleUPCalls() {
	checks := cp.UPCalls(cp.NewPool(2),
		func() string { return "database: up" },
		func() string { return "cache: up" },
	)
	for status := range checks {
		fmt.Println(status)
	}
	// Unordered output:
	// database: up
	// cache: up
}
