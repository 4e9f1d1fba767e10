package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	cp "github.com/claypoole/claypoole"
)

const maxBodySize = 1 << 20

var errNotNumbers = errors.New("the body must be a JSON array of positive integers")

type service struct {
	pool       *cp.Pool
	tenants    map[string]*cp.Pool // subpools of pool; never changed
	maxNumbers int                 // a longer request might never fit in the queue
	patience   time.Duration       // how long a client may take to send, or to receive
}

func newService(pool *cp.Pool, tenants []string, patience time.Duration) *service {
	stats := pool.Stats()
	s := &service{pool: pool, tenants: map[string]*cp.Pool{}, maxNumbers: stats.QueueSize, patience: patience}
	for _, name := range tenants {
		// Each subpool has a queue of its own, as long as its parent's.
		s.tenants[name] = pool.NewSubpool(max(1, stats.Size/2), cp.WithName("tenant/"+name))
	}
	return s
}

func (s *service) server() *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /factor/{tenant}", s.serveFactors)
	mux.Handle("GET /metrics", collector{s.pool, s.tenants}.handler())
	return &http.Server{Handler: mux, ReadTimeout: s.patience, WriteTimeout: 2 * s.patience, IdleTimeout: time.Minute}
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
	numbers, status, err := s.readNumbers(w, r)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}

	// The time that the work takes does not count against the client.
	reply := http.NewResponseController(w)
	_ = reply.SetWriteDeadline(time.Time{})
	factors, err := factorAll(r.Context(), tenant.WithPriority(priority), numbers)
	_ = reply.SetWriteDeadline(time.Now().Add(s.patience))

	switch {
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

// readNumbers returns the numbers of a request, or an error and its status. It
// reads the body to its end, as a json.Decoder would not: only from then on does
// net/http watch the connection, and cancel the request if the client leaves.
func (s *service) readNumbers(w http.ResponseWriter, r *http.Request) (numbers []uint64, status int, _ error) {
	switch body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodySize)); {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d bytes", maxBodySize)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, http.StatusRequestTimeout, fmt.Errorf("the body did not arrive within %v", s.patience)
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("reading the body: %w", err)
	default:
		if err := json.Unmarshal(body, &numbers); err != nil {
			return nil, http.StatusBadRequest, fmt.Errorf("%w: %w", errNotNumbers, err)
		}
	}
	switch {
	case numbers == nil || slices.Contains(numbers, 0):
		return nil, http.StatusBadRequest, errNotNumbers
	case len(numbers) > s.maxNumbers:
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("at most %d numbers a request", s.maxNumbers)
	}
	return numbers, http.StatusOK, nil
}
