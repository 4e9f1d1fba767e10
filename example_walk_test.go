package claypoole_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	cp "github.com/claypoole/claypoole"
)

// A crawler that makes at most two requests to a host at once. A walk does not
// look for duplicates, so the crawler remembers what it has seen.
func ExampleUPWalk() {
	links := map[string][]string{
		"pots.example/":     {"pots.example/shop", "clay.example/"},
		"pots.example/shop": {"pots.example/"},
		"clay.example/":     {"clay.example/red", "pots.example/shop"},
	}
	const start = "pots.example/"
	var seen sync.Map
	seen.Store(start, true)
	visit := func(_ context.Context, page string, add func(string)) (string, error) {
		for _, link := range links[page] {
			if _, known := seen.LoadOrStore(link, true); !known {
				add(link)
			}
		}
		return page, nil
	}
	host := func(page string) string {
		name, _, _ := strings.Cut(page, "/")
		return name
	}

	seeds := slices.Values([]string{start})
	for page, err := range cp.UPWalk(context.Background(), cp.NewPool(8), visit, seeds, cp.LimitBy(host, 2)) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(page)
	}
	// Unordered output:
	// pots.example/
	// pots.example/shop
	// clay.example/
	// clay.example/red
}
