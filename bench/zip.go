package main

import (
	"iter"

	cp "github.com/claypoole/claypoole"
	cpiter "github.com/claypoole/claypoole/iter"
)

func zipRace(n int) race { return zipRaceOf(cpiter.Range, n) }

func zipStagesRace(n int) race {
	return zipRaceOf(func(n int) iter.Seq[int] { return cp.PMap(cp.NewPool(8), same, cpiter.Range(n)) }, n)
}

// zipRaceOf pairs two sequences of the numbers below n.
func zipRaceOf(numbers func(n int) iter.Seq[int], n int) race {
	return race{
		n: n, want: ints(func(i int) int { return 3 * i }).plainLoop,
		ours: func(n int) (sum int) {
			for a, b := range cpiter.Zip(numbers(n), numbers(n)) {
				sum = inOrder(sum, a+2*b)
			}
			return sum
		},
		peers: []contender{{"a loop on iter.Pull", func(n int) (sum int) {
			next, stop := iter.Pull(numbers(n))
			defer stop()
			for a := range numbers(n) {
				b, _ := next()
				sum = inOrder(sum, a+2*b)
			}
			return sum
		}}},
	}
}
