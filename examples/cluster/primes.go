package main

import "context"

const jobSpan int64 = 1_000_000

// maxJob is far below where the sieve's arithmetic would overflow.
const maxJob = 1_000_000_000

// A solver does one job. It must give the same result each time.
type solver func(ctx context.Context, job int) (int, error)

// countPrimes sieves the jobSpan numbers that start at job × jobSpan.
func countPrimes(ctx context.Context, job int) (int, error) {
	low, high := max(2, int64(job)*jobSpan), int64(job+1)*jobSpan
	composite := make([]bool, high-low)
	count := len(composite)
	for d := int64(2); d*d < high; d++ {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		for n := d * max(d, (low+d-1)/d); n < high; n += d {
			if !composite[n-low] {
				composite[n-low] = true
				count--
			}
		}
	}
	return count, nil
}
