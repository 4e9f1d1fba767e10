//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m, main) }

// text returns size bytes that compress well and differ from block to block.
func text(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintln(&b, "this is line", i)
	}
	return b.String()[:size]
}

func compressed(t *testing.T, input string) string {
	t.Helper()
	p := proctest.New(t)
	p.Cmd.Stdin = strings.NewReader(input)
	return p.Start().RequireExit(0).Stdout.String()
}

func restore(archive string) (string, error) {
	r, err := gzip.NewReader(strings.NewReader(archive))
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(r)
	return string(data), err
}

func TestRoundTrip(t *testing.T) {
	noise, err := io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 3*blockSize))
	require.NoError(t, err)

	for name, input := range map[string]string{
		"empty":              "",
		"one byte":           "x",
		"just under a block": text(blockSize - 1),
		"one block":          text(blockSize),
		"many blocks":        text(10*blockSize + 1),
		"noise":              string(noise),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := restore(compressed(t, input))
			require.NoError(t, err)
			assert.True(t, got == input, "the restored data differs")
		})
	}
}

func TestGunzipRestoresIt(t *testing.T) {
	if _, err := exec.LookPath("gunzip"); err != nil {
		t.Skip(err)
	}
	for _, input := range []string{"", text(3*blockSize + 1)} {
		archive := compressed(t, input)
		assert.Less(t, len(archive), 32+len(input)/4)

		gunzip := exec.Command("gunzip")
		gunzip.Stdin = strings.NewReader(archive)
		got, err := gunzip.Output()
		require.NoError(t, err)
		assert.True(t, string(got) == input, "the restored data differs")
	}
}

func TestWriteErrorFails(t *testing.T) {
	p := proctest.New(t).BreakStdout().Start().RequireExit(1)
	assert.Contains(t, p.Stderr.String(), "broken pipe")
}

func TestReadErrorFails(t *testing.T) {
	dir, err := os.Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()

	p := proctest.New(t)
	p.Cmd.Stdin = dir
	p.Start().RequireExit(1)
	assert.Contains(t, p.Stderr.String(), "is a directory")
}

func TestReadErrorLeavesNoValidArchive(t *testing.T) {
	for _, size := range []int{0, 1, 2 * blockSize} {
		in := io.MultiReader(strings.NewReader(text(size)), iotest.ErrReader(io.ErrUnexpectedEOF))
		var out bytes.Buffer
		require.ErrorIs(t, compress(&out, in, 2), io.ErrUnexpectedEOF)

		_, err := restore(out.String())
		assert.Error(t, err, "after %d bytes", size)
	}
}

func TestAnArgumentIsRefused(t *testing.T) {
	p := proctest.New(t, "big").Start().RequireExit(1)
	assert.Contains(t, p.Stderr.String(), "takes no arguments")
	assert.Empty(t, p.Stdout.String())
}
