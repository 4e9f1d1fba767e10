package iter_test

import (
	"fmt"
	stditer "iter"
	"slices"
	"strings"

	"github.com/claypoole/claypoole/iter"
)

func ExampleMerge() {
	shop, web := slices.Values([]string{"bowl", "vase"}), slices.Values([]string{"mug"})
	for order := range iter.Merge([]stditer.Seq[string]{shop, web}) {
		fmt.Println(order)
	}
	// Unordered output:
	// bowl
	// vase
	// mug
}

func ExampleMergeErr() {
	logs := []stditer.Seq2[string, error]{
		iter.Lines(strings.NewReader("kiln: lit\nkiln: hot\n")),
		iter.Lines(strings.NewReader("wheel: spinning\n")),
	}
	for line, err := range iter.MergeErr(logs) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(line)
	}
	// Unordered output:
	// kiln: lit
	// kiln: hot
	// wheel: spinning
}
