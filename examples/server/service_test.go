package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
)

// newTestService gives each tenant one slot and a queue of three.
func newTestService() *service {
	return newService(cp.NewPool(2, cp.WithQueueSize(3)), []string{"red", "blue"}, time.Minute)
}

func (s *service) request(method, target, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.server().Handler.ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(body)))
	return w
}

func (s *service) post(target, body string) *httptest.ResponseRecorder {
	return s.request(http.MethodPost, target, body)
}

// postLater sends a request and returns, inside a bubble, once it is queued.
func (s *service) postLater(target, body string) <-chan *httptest.ResponseRecorder {
	reply := make(chan *httptest.ResponseRecorder, 1)
	go func() { reply <- s.post(target, body) }()
	synctest.Wait()
	return reply
}

// occupy submits a task that keeps its slot until release is called.
func occupy(t *testing.T, pool *cp.Pool) (release func()) {
	t.Helper()
	held, release := context.WithCancel(t.Context())
	require.NoError(t, pool.Go(func() { <-held.Done() }))
	synctest.Wait()
	return release
}

func TestFactors(t *testing.T) {
	for body, want := range map[string]string{
		"[]":                     "[]",
		"[1, 2, 49]":             "[[], [2], [7,7]]",
		"[600851475143, 360]":    "[[71,839,1471,6857], [2,2,2,3,3,5]]",
		"[18446744073709551615]": "[[3,5,17,257,641,65537,6700417]]",
	} {
		w := newTestService().post("/factor/red", body)
		assert.Equal(t, http.StatusOK, w.Code)
		assert.JSONEq(t, want, w.Body.String())
	}
}

func TestFactorGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := factor(ctx, 1<<61-1)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestBadRequests(t *testing.T) {
	for _, c := range []struct {
		target, body string
		want         int
	}{
		{"/factor/green", "[6]", http.StatusNotFound},
		{"/factor/red?priority=high", "[6]", http.StatusBadRequest},
		{"/factor/red", "six", http.StatusBadRequest},
		{"/factor/red", "null", http.StatusBadRequest},
		{"/factor/red", "[0]", http.StatusBadRequest},
		{"/factor/red", "[-6]", http.StatusBadRequest},
		{"/factor/red", "[2, 3, 4, 5]", http.StatusRequestEntityTooLarge},
	} {
		assert.Equal(t, c.want, newTestService().post(c.target, c.body).Code, "%s %s", c.target, c.body)
	}
}

func TestFullQueueRefusesOnlyItsTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestService()
		release := occupy(t, s.tenants["red"])
		queued := s.postLater("/factor/red", "[4, 6]")

		refused := s.post("/factor/red", "[8, 9]") // there is room for only one of them
		assert.Equal(t, http.StatusTooManyRequests, refused.Code)
		assert.Equal(t, "1", refused.Header().Get("Retry-After"))
		assert.JSONEq(t, "[[2,5]]", s.post("/factor/blue", "[10]").Body.String())

		metrics := s.request(http.MethodGet, "/metrics", "").Body.String()
		for _, line := range []string{
			`claypoole_shared_size 2`,
			`claypoole_queue_size{pool="tenant/red"} 3`,
			`claypoole_running{pool="tenant/red"} 1`,
			`claypoole_waiting{pool="tenant/red"} 2`,
			`claypoole_canceled_total{pool="tenant/red"} 1`,
			`claypoole_rejected_total{pool="tenant/red"} 1`,
			`claypoole_succeeded_total{pool="tenant/blue"} 1`,
			`claypoole_failed_total{pool="tenant/blue"} 0`,
		} {
			assert.Contains(t, metrics, line+"\n")
		}

		release()
		assert.JSONEq(t, "[[2,2], [2,3]]", (<-queued).Body.String())
	})
}

func TestHigherPriorityGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestService()
		releaseFirst := occupy(t, s.tenants["red"])
		low := s.postLater("/factor/red", "[4]")
		releaseMiddle := occupy(t, s.tenants["red"].WithPriority(1))
		high := s.postLater("/factor/red?priority=2", "[6]")

		releaseFirst()
		synctest.Wait()
		assert.Len(t, high, 1)
		assert.Empty(t, low)

		releaseMiddle()
		assert.Equal(t, http.StatusOK, (<-low).Code)
	})
}

func TestTextAfterTheArrayIsRefused(t *testing.T) {
	for _, body := range []string{"[6] junk", "[6][7]", "[6]]"} {
		w := newTestService().post("/factor/red", body)
		assert.Equal(t, http.StatusBadRequest, w.Code, body)
		assert.Contains(t, w.Body.String(), "after top-level value")
	}
	assert.Equal(t, http.StatusOK, newTestService().post("/factor/red", "[6]\r\n").Code)
}

func TestBodyOverTheLimitGets413(t *testing.T) {
	padding := strings.Repeat(" ", maxBodySize)
	for _, body := range []string{padding + "[6]", "[6]" + padding} {
		assert.Equal(t, http.StatusRequestEntityTooLarge, newTestService().post("/factor/red", body).Code)
	}
}

func TestMetricsCountEachTaskOnce(t *testing.T) {
	s := newTestService()
	s.post("/factor/red", "[4, 6]")
	s.post("/factor/blue", "[8]")

	sum := 0
	series := regexp.MustCompile(`(?m)^claypoole_submitted_total\S* (\d+)$`)
	for _, match := range series.FindAllStringSubmatch(s.request(http.MethodGet, "/metrics", "").Body.String(), -1) {
		n, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		sum += n
	}
	assert.Equal(t, 3, sum)
}
