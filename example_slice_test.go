package claypoole_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	cp "github.com/claypoole/claypoole"
)

func ExamplePMapSlice() {
	fmt.Println(cp.PMapSlice(cp.NewPool(4), strings.ToUpper, []string{"bowl", "jug", "vase"}))
	// Output: [BOWL JUG VASE]
}

// The slice always has its full length, with a zero where an item failed. Without
// ContinueOnError, the first error would cancel the other items.
func ExamplePMapSliceErr() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fields := []string{"10", "twenty", "30"}

	numbers, err := cp.PMapSliceErr(context.Background(), cp.NewPool(4), parse, fields, cp.ContinueOnError())
	fmt.Println(numbers)
	fmt.Println(err)
	// Output:
	// [10 0 30]
	// item 1: strconv.Atoi: parsing "twenty": invalid syntax
}

// Each task writes to its own row, so the table needs no lock.
func ExamplePRange() {
	var table [3][4]int
	cp.PRange(cp.NewPool(4), len(table), func(row int) {
		for column := range table[row] {
			table[row][column] = (row + 1) * (column + 1)
		}
	})
	fmt.Println(table)
	// Output: [[1 2 3 4] [2 4 6 8] [3 6 9 12]]
}

// The first error cancels the other tasks, and is returned once they have ended.
func ExamplePRangeErr() {
	err := cp.PRangeErr(context.Background(), cp.NewPool(4), 4, func(ctx context.Context, shard int) error {
		if shard == 2 {
			return fmt.Errorf("shard %d is offline", shard)
		}
		<-ctx.Done() // This stands for a long query.
		return ctx.Err()
	})
	fmt.Println(err)
	// Output: shard 2 is offline
}

// The results are combined in the order of their items, so combine need not be commutative.
func ExamplePReduce() {
	initial := func(word string) string { return strings.ToUpper(word[:1]) }
	join := func(a, b string) string { return a + b }

	fmt.Println(cp.PReduce(cp.NewPool(4), initial, join, []string{"portable", "network", "graphics"}))
	// Output: PNG
}
