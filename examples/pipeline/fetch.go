package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxTries     = 3
	firstBackoff = 100 * time.Millisecond
	maxPageSize  = 4 << 20
)

type response struct {
	url  string
	body []byte
}

// A permanentError is a failure that another try would only repeat.
type permanentError struct{ error }

// A fetcher adds a rate limit, a timeout and retries to a GET. None of them
// needs the pool's help: they are ordinary code inside the task.
type fetcher struct {
	limiter *rate.Limiter
	timeout time.Duration
}

func (f fetcher) fetch(ctx context.Context, url string) (response, error) {
	for try := 1; ; try++ {
		body, err := f.get(ctx, url)
		if err == nil {
			return response{url, body}, nil
		}
		if try == maxTries || errors.As(err, new(permanentError)) {
			return response{}, fmt.Errorf("%s: %w", url, err)
		}
		select {
		case <-time.After(firstBackoff << (try - 1)):
		case <-ctx.Done():
			return response{}, context.Cause(ctx)
		}
	}
}

// get makes one try. Waiting for the limiter is not counted in the timeout.
func (f fetcher) get(ctx context.Context, url string) ([]byte, error) {
	if err := f.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, permanentError{err}
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests, code >= http.StatusInternalServerError:
		return nil, errors.New(resp.Status)
	case code != http.StatusOK:
		return nil, permanentError{errors.New(resp.Status)}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageSize+1))
	if len(body) > maxPageSize {
		return nil, permanentError{errors.New("page too large")}
	}
	return body, err
}
