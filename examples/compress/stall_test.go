package main

import (
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// endless is an input that counts what is read from it.
type endless struct{ read atomic.Int64 }

func (e *endless) Read(b []byte) (int, error) {
	e.read.Add(int64(len(b)))
	return len(b), nil
}

func TestStalledOutputStopsTheReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 3
		var in endless
		r, w := io.Pipe()
		result := make(chan error)
		go func() { result <- compress(w, &in, workers) }()

		_, err := io.CopyN(io.Discard, r, int64(len(header)))
		require.NoError(t, err)
		synctest.Wait()
		// One block is being written, and the buffer is full.
		assert.EqualValues(t, (1+2*workers)*blockSize, in.read.Load())

		errDiskFull := errors.New("disk full")
		r.CloseWithError(errDiskFull)
		assert.ErrorIs(t, <-result, errDiskFull)
	})
}

func TestWriteErrorDoesNotWaitForStalledInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled, feeder := io.Pipe()
		defer feeder.Close()
		in := io.MultiReader(io.LimitReader(new(endless), blockSize), stalled)
		r, w := io.Pipe()
		result := make(chan error)
		go func() { result <- compress(w, in, 2) }()

		_, err := io.CopyN(io.Discard, r, int64(len(header)))
		require.NoError(t, err)
		synctest.Wait()
		start := time.Now()
		r.Close()
		assert.ErrorIs(t, <-result, io.ErrClosedPipe)
		assert.Zero(t, time.Since(start))
	})
}
