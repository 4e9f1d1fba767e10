package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/bradenaw/juniper/iterator"
)

type event struct {
	ID    int      `json:"id"`
	Path  string   `json:"path"`
	Tags  []string `json:"tags"`
	Bytes float64  `json:"bytes"`
}

// jsonRace reads JSON lines, changes each record and writes it out, in order.
func jsonRace() race {
	const n = 20_000
	var input bytes.Buffer
	encoder := json.NewEncoder(&input)
	for i := range n {
		check(encoder.Encode(event{i, fmt.Sprint("/items/", i), slices.Repeat([]string{"tag"}, i%9), float64(i) / 3}))
	}
	open := func(int) iterator.Iterator[[]byte] {
		scanner := bufio.NewScanner(bytes.NewReader(input.Bytes()))
		return nextFunc[[]byte](func() ([]byte, bool) {
			ok := scanner.Scan()
			return bytes.Clone(scanner.Bytes()), ok
		})
	}
	l := load[[]byte, []byte]{
		source: func(n int) iter.Seq[[]byte] {
			return func(yield func([]byte) bool) {
				lines := open(n)
				for line, ok := lines.Next(); ok; line, ok = lines.Next() {
					if !yield(line) {
						return
					}
				}
			}
		},
		iterator: open,
		task:     transform,
		fold:     appendOutput,
	}
	return wholeJob(l, runtime.GOMAXPROCS(0), n, 64)
}

func transform(line []byte) []byte {
	var e event
	check(json.Unmarshal(line, &e))
	e.Path, e.Tags = strings.ToUpper(e.Path), append(e.Tags, "seen")
	return append(must(json.Marshal(e)), '\n')
}
