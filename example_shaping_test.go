package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	cp "github.com/claypoole/claypoole"
)

// The events of one account are applied in order, while different accounts go
// side by side. The results keep the source's order, so each is safe to commit.
func ExampleLimitBy() {
	type event struct {
		offset  int
		account string
		change  int
	}
	events := slices.Values([]event{{0, "ann", 100}, {1, "bo", 50}, {2, "ann", -30}, {3, "ann", -70}, {4, "bo", 5}})
	balances := map[string]*int{"ann": new(int), "bo": new(int)}
	apply := func(_ context.Context, e event) (string, error) {
		balance := balances[e.account]
		*balance += e.change // No lock is needed: one event of an account runs at a time.
		return fmt.Sprintf("offset %d: %s has %d", e.offset, e.account, *balance), nil
	}

	byAccount := cp.LimitBy(func(e event) string { return e.account }, 1)
	for line, err := range cp.PMapErr(context.Background(), cp.NewPool(8), apply, events, byAccount) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(line)
	}
	// Output:
	// offset 0: ann has 100
	// offset 1: bo has 50
	// offset 2: ann has 70
	// offset 3: ann has 0
	// offset 4: bo has 55
}

// No two of these images fit in the budget together, so each is loaded only
// once the loop has finished with the one before. The poster is over the budget
// by itself, and runs alone.
func ExampleWithBudget() {
	type image struct {
		name      string
		megabytes int64
	}
	images := slices.Values([]image{{"portrait", 60}, {"poster", 250}, {"landscape", 70}})
	load := func(i image) string {
		fmt.Println("load", i.name)
		return i.name
	}

	budget := cp.WithBudget(100, func(i image) int64 { return i.megabytes })
	for name := range cp.PMap(cp.NewPool(8), load, images, budget) {
		fmt.Println("save", name)
	}
	// Output:
	// load portrait
	// save portrait
	// load poster
	// save poster
	// load landscape
	// save landscape
}

// A bad item is set aside, and the rest go on.
func ExampleOnError() {
	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	fields := slices.Values([]string{"10", "twenty", "30"})

	var deadLetters []string
	setAside := cp.OnError(func(field string, err *cp.ItemError) error {
		deadLetters = append(deadLetters, fmt.Sprintf("item %d, %s", err.Index, field))
		return nil
	})
	for n, err := range cp.PMapErr(context.Background(), cp.NewPool(4), parse, fields, setAside) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(n)
	}
	fmt.Println("set aside:", deadLetters)
	// Output:
	// 10
	// 30
	// set aside: [item 1, twenty]
}
