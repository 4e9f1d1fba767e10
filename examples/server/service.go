package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	cp "github.com/claypoole/claypoole"
)

const maxBodySize = 1 << 20

type service struct {
	pool       *cp.Pool
	tenants    map[string]*cp.Pool // subpools of pool; never changed
	maxNumbers int                 // a longer request might never fit in the queue
}

func newService(pool *cp.Pool, tenants []string) *service {
	stats := pool.Stats()
	s := &service{pool: pool, tenants: map[string]*cp.Pool{}, maxNumbers: stats.QueueSize}
	for _, name := range tenants {
		// Each subpool has a queue of its own, as long as its parent's.
		s.tenants[name] = pool.NewSubpool(max(1, stats.Size/2), cp.WithName("tenant/"+name))
	}
	return s
}

func (s *service) routes() http.Handler {
	pools := collector{s.pool}
	for _, subpool := range s.tenants {
		pools = append(pools, subpool)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /factor/{tenant}", s.serveFactors)
	mux.Handle("GET /metrics", pools.handler())
	return mux
}

func (s *service) serveFactors(w http.ResponseWriter, r *http.Request) {
	tenant, ok := s.tenants[r.PathValue("tenant")]
	if !ok {
		http.Error(w, "no such tenant", http.StatusNotFound)
		return
	}
	priority, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("priority"), "0"))
	if err != nil {
		http.Error(w, "priority must be an integer", http.StatusBadRequest)
		return
	}
	var numbers []uint64
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodySize)).Decode(&numbers) != nil || slices.Contains(numbers, 0) {
		http.Error(w, "the body must be a JSON array of positive integers", http.StatusBadRequest)
		return
	}
	if len(numbers) > s.maxNumbers {
		http.Error(w, fmt.Sprintf("at most %d numbers a request", s.maxNumbers), http.StatusRequestEntityTooLarge)
		return
	}

	switch factors, err := factorAll(r.Context(), tenant.WithPriority(priority), numbers); {
	case errors.Is(err, cp.ErrQueueFull):
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the queue is full", http.StatusTooManyRequests)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(append([][]uint64{}, factors...)) // never null
	}
}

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
