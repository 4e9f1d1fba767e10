package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	cp "github.com/claypoole/claypoole"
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

// This stage spent most of its time waiting for its loop, so a larger pool would not help.
func ExampleReading_Bottleneck() {
	r := cp.Reading{Elapsed: 10 * time.Second, OnSource: time.Second, OnTasks: 2 * time.Second, OnReader: 7 * time.Second}
	fmt.Println(r.Bottleneck())
	// Output: reader
}
