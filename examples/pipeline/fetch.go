package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/time/rate"

	cp "github.com/claypoole/claypoole"
)

const (
	maxTries      = 4
	firstBackoff  = 100 * time.Millisecond
	maxRetryAfter = 5 * time.Minute
	maxPageSize   = 4 << 20
)

// A fetcher adds a rate limit and retries to a GET. While a task waits for either
// it holds no slot, so other hosts go on, but it keeps its turn at its own host.
type fetcher struct {
	client  *http.Client
	limiter *rate.Limiter

	mu        sync.Mutex
	notBefore map[string]time.Time // by host, from Retry-After
}

func newFetcher(perSecond float64, timeout time.Duration) *fetcher {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &fetcher{
		client:    &http.Client{Timeout: timeout, CheckRedirect: stay},
		limiter:   rate.NewLimiter(rate.Limit(perSecond), 1),
		notBefore: map[string]time.Time{},
	}
}

func (f *fetcher) fetch(ctx context.Context, u *url.URL) (document, error) {
	policy := backoff.NewExponentialBackOff()
	policy.InitialInterval = firstBackoff
	for try := 1; ; try++ {
		if err := f.awaitTurn(ctx, u.Host); err != nil {
			return document{}, err
		}
		doc, err := f.get(ctx, u)
		if err == nil || try == maxTries || errors.Is(err, backoff.ErrPermanent) {
			return doc, err
		}
		if err := cp.Sleep(ctx, policy.NextBackOff()); err != nil {
			return document{}, err
		}
	}
}

// awaitTurn waits until both the rate limit and the host allow a request.
func (f *fetcher) awaitTurn(ctx context.Context, host string) error {
	for {
		if err := cp.Blocking(ctx, func() error { return f.limiter.Wait(ctx) }); err != nil {
			return err
		}
		pause := f.holdOff(host, 0)
		if pause <= 0 {
			return nil
		}
		if err := cp.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// holdOff leaves host alone for at least d, and returns how long that is in all.
func (f *fetcher) holdOff(host string, d time.Duration) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	d = max(d, f.notBefore[host].Sub(now))
	f.notBefore[host] = now.Add(d)
	return d
}

// get makes one try. It marks the errors that another try would only repeat.
func (f *fetcher) get(ctx context.Context, u *url.URL) (document, error) {
	doc := document{url: u}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return doc, backoff.Permanent(err)
	}
	resp, err := f.client.Do(req)
	if err != nil {
		return doc, err
	}
	defer resp.Body.Close()

	status := fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	location, contentType := resp.Header.Get("Location"), resp.Header.Get("Content-Type")
	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code >= 500:
		pause := retryAfter(resp.Header.Get("Retry-After"))
		if pause > maxRetryAfter {
			return doc, backoff.Permanent(fmt.Errorf("%w, and Retry-After is over %v", status, maxRetryAfter))
		}
		f.holdOff(u.Host, pause)
		return doc, status
	case code/100 == 3 && location != "":
		if doc.redirect = resolve(u, location); doc.redirect == nil {
			return doc, backoff.Permanent(fmt.Errorf("a redirect to %q, which is not a web address", location))
		}
		return doc, nil
	case code/100 != 2:
		return doc, backoff.Permanent(status)
	case contentType != "" && !strings.Contains(strings.ToLower(contentType), "html"):
		return doc, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageSize+1))
	if err != nil {
		return doc, err
	}
	if len(body) > maxPageSize {
		return doc, backoff.Permanent(fmt.Errorf("the page is over %d MiB", maxPageSize>>20))
	}
	doc.root, err = parseHTML(body, contentType)
	return doc, backoff.Permanent(err)
}

// retryAfter reads the header in either form, seconds or a date. Anything else is 0.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32) // the largest value, if it is out of range
	return time.Duration(seconds) * time.Second
}
