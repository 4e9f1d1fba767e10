package main

import (
	"fmt"
	"slices"
)

// A function is a public function or option of the library, with a race on n items.
type function struct {
	name  string
	build func(n int) race
}

func publicFunctions() []function {
	return slices.Concat(mapFunctions(), optionFunctions(), blockingFunctions(), poolFunctions(), iterFunctions())
}

// functionRows time each public function twice: a whole call on 10 items, and each item
// of a long input. Tasks are trivial, pools have 8 slots, and there are no targets.
func functionRows() (rows []row) {
	for _, f := range publicFunctions() {
		rows = append(rows,
			timed(f.name+"/call-of-10", func() race { return f.build(10).wholeCalls() }),
			timed(fmt.Sprint(f.name, "/each-of-", many), func() race { return f.build(many) }),
		)
	}
	return rows
}

// inPlaceOf returns a function that takes the place of ours in another's race.
func inPlaceOf(build func(n int) race, name string, ours job) function {
	return function{name, func(n int) race {
		r := build(n)
		r.ours = ours
		return r
	}}
}

// repeated returns a function that takes no items. It is called once for each.
func repeated(name string, call func()) function {
	return function{name, func(n int) race {
		return race{n: n, want: same, ours: func(n int) int {
			for range n {
				call()
			}
			return n
		}}
	}}
}
