package main

import (
	"bufio"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/destel/rill"

	cpiter "github.com/claypoole/claypoole/iter"
)

// iterFunctions time package iter. Most are set to give the numbers below n, and stand
// beside a plain loop over those, so that the difference is their cost.
func iterFunctions() []function {
	ctx, l := context.Background(), ints(same).anyOrder()
	loop := func(n int) race {
		plain := func(n int) int { return total(cpiter.Range(n)) }
		return race{n: n, want: l.plainLoop, peers: []contender{{"a loop over Range", plain}}}
	}
	giving := func(name string, seq func(n int) iter.Seq[int]) function {
		return inPlaceOf(loop, "iter."+name, func(n int) int { return total(seq(n)) })
	}
	givingErr := func(name string, seq func(n int) iter.Seq2[int, error]) function {
		return inPlaceOf(loop, "iter."+name, func(n int) int { return totalErr(seq(n)) })
	}
	pairs := func(name string, seq func(n int) iter.Seq2[int, int]) function {
		return inPlaceOf(loop, "iter."+name, func(n int) (sum int) {
			for a := range seq(n) {
				sum += a
			}
			return sum
		})
	}
	keep := func(int) bool { return true }
	return append([]function{
		giving("Range", cpiter.Range),
		giving("Count-and-Take", func(n int) iter.Seq[int] { return cpiter.Take(cpiter.Count(), n) }),
		givingErr("TakeErr", func(n int) iter.Seq2[int, error] { return cpiter.TakeErr(noErrors(cpiter.Count()), n) }),
		giving("FromChan", func(n int) iter.Seq[int] {
			ch := make(chan int, n)
			for i := range n {
				ch <- i
			}
			close(ch)
			return cpiter.FromChan(ch)
		}),
		givingErr("Generate", func(n int) iter.Seq2[int, error] {
			return cpiter.Generate(func(_ context.Context, yield func(int) bool) error { cpiter.Range(n)(yield); return nil })
		}),
		givingErr("Until", func(n int) iter.Seq2[int, error] { return cpiter.Until(ctx, cpiter.Range(n)) }),
		givingErr("UntilErr", func(n int) iter.Seq2[int, error] { return cpiter.UntilErr(ctx, rangeErr(n)) }),
		giving("Map", func(n int) iter.Seq[int] { return cpiter.Map(cpiter.Range(n), same) }),
		givingErr("MapErr", func(n int) iter.Seq2[int, error] { return cpiter.MapErr(rangeErr(n), withError(same)) }),
		giving("Filter", func(n int) iter.Seq[int] { return cpiter.Filter(cpiter.Range(n), keep) }),
		givingErr("FilterErr", func(n int) iter.Seq2[int, error] { return cpiter.FilterErr(rangeErr(n), keep) }),
		giving("Flatten", func(n int) iter.Seq[int] { return cpiter.Flatten(chunks(n)) }),
		givingErr("FlattenErr", func(n int) iter.Seq2[int, error] { return cpiter.FlattenErr(noErrors(chunks(n))) }),
		giving("Collect", func(n int) iter.Seq[int] { return slices.Values(must(cpiter.Collect(rangeErr(n)))) }),
		pairs("Enumerate", func(n int) iter.Seq2[int, int] { return cpiter.Enumerate(cpiter.Range(n)) }),
		pairs("Nest", func(n int) iter.Seq2[int, int] {
			return cpiter.Nest(cpiter.Range(n), func(int) iter.Seq[int] { return cpiter.Range(1) })
		}),
		{"iter.Zip", zipRace},
		{"iter.Lines", linesRace},
		inPlaceOf(mergeRace, "iter.Merge", func(n int) int {
			return total(cpiter.Merge([]iter.Seq[int]{cpiter.Range(n / 2), cpiter.Range(n / 2)}))
		}),
		inPlaceOf(mergeRace, "iter.MergeErr", func(n int) int {
			return totalErr(cpiter.MergeErr([]iter.Seq2[int, error]{rangeErr(n / 2), rangeErr(n / 2)}))
		}),
	}, slices.Concat(batchFunctions("", 0, -1), batchFunctions("-timed", time.Minute, time.Minute))...)
}

func noErrors[T any](seq iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { seq(func(v T) bool { return yield(v, nil) }) }
}

func rangeErr(n int) iter.Seq2[int, error] { return noErrors(cpiter.Range(n)) }

func chunks(n int) iter.Seq[[]int] {
	return slices.Chunk(slices.AppendSeq(make([]int, 0, n), cpiter.Range(n)), 100)
}

func totalErr(seq iter.Seq2[int, error]) (sum int) {
	for v, err := range seq {
		sum += must(v, err)
	}
	return sum
}

func mergeRace(n int) race {
	l := ints(same).anyOrder()
	return race{
		n: n, want: func(n int) int { return 2 * l.plainLoop(n/2) },
		peers: []contender{{"rill", func(n int) int {
			return l.sumStream(rill.Merge(rill.FromSeq(l.source(n/2), nil), rill.FromSeq(l.source(n/2), nil)))
		}}},
	}
}

func batchFunctions(suffix string, maxWait, rillTimeout time.Duration) []function {
	const size = 100
	l := load[[]int, []int]{fold: func(sum int, batch []int) int { return inOrder(sum, len(batch)+batch[0]) }}
	build := func(n int) race {
		return race{
			n: n, want: func(n int) int { return l.sum(chunks(n)) },
			peers: viaRill(cpiter.Range, []int{0, farAhead}, func(in rill.Stream[int]) int {
				return l.sumStream(rill.Batch(in, size, rillTimeout))
			}),
		}
	}
	one := func(int) int64 { return 1 }
	return []function{
		inPlaceOf(build, "iter.Batch"+suffix, func(n int) int { return l.sum(cpiter.Batch(cpiter.Range(n), size, maxWait)) }),
		inPlaceOf(build, "iter.BatchErr"+suffix, func(n int) int { return l.sumErr(cpiter.BatchErr(rangeErr(n), size, maxWait)) }),
		inPlaceOf(build, "iter.BatchBy"+suffix, func(n int) int { return l.sum(cpiter.BatchBy(cpiter.Range(n), size, one, maxWait)) }),
		inPlaceOf(build, "iter.BatchByErr"+suffix, func(n int) int {
			return l.sumErr(cpiter.BatchByErr(rangeErr(n), size, one, maxWait))
		}),
	}
}

// lastLine makes both readers of lines produce their strings.
var lastLine string

func linesRace(n int) race {
	const line = "a line of about the usual length, with CRLF"
	text := strings.Repeat(line+"\r\n", n)
	return race{
		n: n, want: func(n int) int { return n * len(line) },
		ours: func(int) (sum int) {
			for line, err := range cpiter.Lines(strings.NewReader(text)) {
				lastLine = must(line, err)
				sum += len(lastLine)
			}
			return sum
		},
		peers: []contender{{"a loop on bufio.Scanner", func(int) (sum int) {
			scanner := bufio.NewScanner(strings.NewReader(text))
			for scanner.Scan() {
				lastLine = scanner.Text()
				sum += len(lastLine)
			}
			check(scanner.Err())
			return sum
		}}},
	}
}
