package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	cp "github.com/claypoole/claypoole"
)

func ExamplePDoseq() {
	var letters atomic.Int64
	cp.PDoseq(cp.NewPool(4), slices.Values([]string{"clay", "wheel", "kiln"}), func(word string) {
		letters.Add(int64(len(word)))
	})
	fmt.Println(letters.Load())
	// Output: 13
}

// Each task writes to an element of its own, so no lock is needed.
func ExamplePDoseq2() {
	words := []string{"clay", "wheel", "kiln"}
	lengths := make([]int, len(words))
	cp.PDoseq2(cp.NewPool(4), slices.All(words), func(i int, word string) {
		lengths[i] = len(word)
	})
	fmt.Println(lengths)
	// Output: [4 5 4]
}

func ExamplePRun() {
	restart := func(service string) { fmt.Println("restarted", service) }
	cp.PRun(cp.NewPool(2), restart, slices.Values([]string{"web", "mail"}))
	// Unordered output:
	// restarted web
	// restarted mail
}

// The first error cancels the other tasks, and is the one returned.
func ExamplePDoseqErr() {
	files := slices.Values([]string{"big.iso", "locked.txt"})
	err := cp.PDoseqErr(context.Background(), cp.NewPool(2), files, func(ctx context.Context, name string) error {
		if name == "locked.txt" {
			return fmt.Errorf("upload %s: permission denied", name)
		}
		<-ctx.Done() // a long upload
		return ctx.Err()
	})
	fmt.Println(err)
	// Output: upload locked.txt: permission denied
}
