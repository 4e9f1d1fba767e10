package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

// A meter can be read at any time. This one is read once its stage is over.
func ExampleMeter() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fields := slices.Values([]string{"10", "twenty", "30"})

	var meter cp.Meter
	sum := 0
	for n, err := range cp.PMapErr(context.Background(), cp.NewPool(4), parse, fields,
		cp.WithMeter(&meter), cp.ContinueOnError()) {
		if err == nil {
			sum += n
		}
	}
	r := meter.Read()
	fmt.Printf("sum %d: %d pulled, %d succeeded, %d failed\n", sum, r.Pulled, r.Succeeded, r.Failed)
	// Output: sum 40: 3 pulled, 2 succeeded, 1 failed
}

// Each stage of a chain has a meter of its own.
func ExampleWithMeter() {
	pool := cp.NewPool(4)
	var splitting, measuring cp.Meter

	lines := cp.PMap(pool, strings.Fields, slices.Values([]string{"a tall vase", "two bowls"}), cp.WithMeter(&splitting))
	lengths := cp.PMap(pool, func(word string) int { return len(word) }, cpiter.Flatten(lines), cp.WithMeter(&measuring))
	fmt.Println(slices.Collect(lengths))
	fmt.Println(splitting.Read().Delivered, "lines,", measuring.Read().Delivered, "words")
	// Output:
	// [1 4 4 3 5]
	// 2 lines, 5 words
}

// The loop body can report progress. The result that it has in hand counts as delivered.
func ExampleMeter_Read() {
	pots := []string{"bowl", "vase"}

	var meter cp.Meter
	for pot := range cp.PMap(cp.NewPool(4), strings.ToUpper, slices.Values(pots), cp.WithMeter(&meter)) {
		fmt.Printf("%d of %d: %s\n", meter.Read().Delivered, len(pots), pot)
	}
	// Output:
	// 1 of 2: BOWL
	// 2 of 2: VASE
}

func ExampleReading_String() {
	fmt.Println(cp.Reading{
		Pulled: 20, Succeeded: 12, Delivered: 10, Running: 4, Waiting: 4, Ready: 2,
		Elapsed: 3 * time.Second, OnTasks: 3 * time.Second,
	})
	// Output: 20 pulled, 12 succeeded, 0 failed, 10 delivered; 4 running, 4 waiting, 2 ready; 3s, held back by tasks
}

// This stage spent most of its time waiting for its loop, so a larger pool would not help.
func ExampleReading_Bottleneck() {
	r := cp.Reading{Elapsed: 10 * time.Second, OnSource: time.Second, OnTasks: 2 * time.Second, OnReader: 7 * time.Second}
	fmt.Println(r.Bottleneck())
	// Output: reader
}
