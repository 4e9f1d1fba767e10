package main

import (
	"context"

	cp "github.com/claypoole/claypoole"
)

// factorAll factors every number or none. It uses a group, because a map would
// wait for room rather than be refused.
func factorAll(ctx context.Context, pool *cp.Pool, numbers []uint64) ([][]uint64, error) {
	group := cp.NewResultGroup[[]uint64](ctx, pool)
	for _, n := range numbers {
		err := group.TryGo(func(ctx context.Context) ([]uint64, error) { return factor(ctx, n) })
		if err != nil {
			group.Stop() // give back the places that this request already took
			_, _ = group.Wait()
			return nil, err
		}
	}
	return group.Wait()
}

// factor returns the prime factors of n, by trial division. A large prime takes
// seconds, so it gives up when the client does.
func factor(ctx context.Context, n uint64) ([]uint64, error) {
	factors := []uint64{}
	for d := uint64(2); d <= n/d; d++ {
		if d%(1<<16) == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for ; n%d == 0; n /= d {
			factors = append(factors, d)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return factors, nil
}
