package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	cp "github.com/claypoole/claypoole"
)

// Stages chain by taking each other's results as their source. They all run at
// once, each within the limit of its own pool.
func Example() {
	ctx := context.Background()
	network, cpu := cp.NewPool(32), cp.NewPool(4)

	site := map[string]string{"/": "welcome home", "/about": "we make clay pots"}
	fetch := func(_ context.Context, path string) (string, error) {
		page, ok := site[path]
		if !ok {
			return "", fmt.Errorf("%s: not found", path)
		}
		return page, nil
	}
	countWords := func(_ context.Context, page string) (int, error) {
		return len(strings.Fields(page)), nil
	}

	pages := cp.PMapErr(ctx, network, fetch, slices.Values([]string{"/", "/about", "/shop"}))
	for words, err := range cp.PMapErr(ctx, cpu, countWords, pages) {
		if err != nil {
			fmt.Println("error:", err)
			return
		}
		fmt.Println(words, "words")
	}
	// Output:
	// 2 words
	// 4 words
	// error: /shop: not found
}
