package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// A busyOnce is a web, in memory, that refuses the first request made to it.
type busyOnce struct {
	retryAfter string
	start      time.Time
	asked      map[string]time.Duration // when each URL was last asked for
}

func (b *busyOnce) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if len(b.asked) == 0 {
		w.Header().Set("Retry-After", b.retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
	}
	b.asked[r.URL.Host+r.URL.Path] = time.Since(b.start)
	return w.Result(), nil
}

// fetchAll fetches three pages of two hosts on a pool of one slot.
func fetchAll(t *testing.T, retryAfter string) (map[string]time.Duration, error) {
	web := &busyOnce{retryAfter, time.Now(), map[string]time.Duration{}}
	f := newFetcher(1, time.Minute)
	f.client.Transport = web
	urls := []*url.URL{{Host: "busy.test", Path: "/a"}, {Host: "busy.test", Path: "/b"}, {Host: "idle.test", Path: "/c"}}
	_, err := iter.Collect(cp.UPMapErr(t.Context(), cp.NewPool(1), f.fetch, slices.Values(urls)))
	return web.asked, err
}

func TestRetryAfterHoldsTheHostButNoSlot(t *testing.T) {
	for _, header := range []string{"60", "Sat, 01 Jan 2000 00:01:00 GMT"} { // the fake clock starts at midnight
		synctest.Test(t, func(t *testing.T) {
			asked, err := fetchAll(t, header)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, asked["busy.test/a"], time.Minute)
			assert.GreaterOrEqual(t, asked["busy.test/b"], time.Minute)
			assert.Equal(t, 2*time.Second, asked["idle.test/c"])
		})
	}
}

func TestOddRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, header := range []string{"86400", "99999999999999999999999"} {
			_, err := fetchAll(t, header)
			assert.EqualError(t, err, "429 Too Many Requests, and Retry-After is over 5m0s")
		}
		for _, header := range []string{"", "soon", "-5"} {
			_, err := fetchAll(t, header)
			assert.NoError(t, err)
		}
	})
}

func TestTheBottleneckIsTheSlowStage(t *testing.T) {
	for _, slow := range []string{"fetch", "parse", "store"} {
		synctest.Test(t, func(t *testing.T) {
			stages := []stage{{"fetch", new(cp.Meter)}, {"parse", new(cp.Meter)}, {"store", new(cp.Meter)}}
			items := iter.Until(t.Context(), iter.Range(2000))
			for _, s := range stages {
				items = cp.UPMapErr(t.Context(), cp.NewPool(2), func(_ context.Context, n int) (int, error) {
					if time.Sleep(time.Millisecond); s.name == slow {
						time.Sleep(10 * time.Millisecond)
					}
					return n, nil
				}, items, cp.WithMeter(s.meter))
			}
			_, err := iter.Collect(items)
			require.NoError(t, err)
			assert.Equal(t, slow, bottleneck(stages))
		})
	}
}
