//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) {
	proctest.Main(m, func() {
		// Root can read any file, whatever its mode.
		if os.Getuid() == 0 {
			const nobody = 65534
			if err := syscall.Setuid(nobody); err != nil {
				log.Fatal(err)
			}
		}
		main()
	})
}

// enterTree moves the test to a new directory with the given files. Each holds
// its own base name.
func enterTree(t *testing.T, paths ...string) {
	t.Helper()
	defer syscall.Umask(syscall.Umask(0o022))
	before, err := os.Getwd()
	require.NoError(t, err)
	require.NoError(t, os.Chdir(t.TempDir()))
	t.Cleanup(func() { assert.NoError(t, os.Chdir(before)) })
	for _, path := range paths {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(filepath.Base(path)), 0o644))
	}
}

// lines is the output for files made by enterTree, if no name needs escaping.
func lines(paths ...string) string {
	var b strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&b, "%x  %s\n", sha256.Sum256([]byte(filepath.Base(path))), path)
	}
	return b.String()
}

func TestPathsAreSpelledAsFindSpellsThem(t *testing.T) {
	enterTree(t, "a", "dir/b", "dir/sub/c d")
	require.NoError(t, os.Symlink("dir/sub", "link"))
	require.NoError(t, os.Symlink("b", "dir/link"))
	require.NoError(t, os.Symlink("missing", "dir/dangling"))
	require.NoError(t, syscall.Mkfifo("dir/fifo", 0o644))

	for args, want := range map[string][]string{
		"":          {"./a", "./dir/b", "./dir/sub/c d"},
		"dir":       {"dir/b", "dir/sub/c d"},
		"dir/":      {"dir/b", "dir/sub/c d"},
		"./dir//":   {"./dir//b", "./dir//sub/c d"},
		"link":      {"link/c d"},
		"dir/sub a": {"dir/sub/c d", "a"},
	} {
		p := proctest.New(t, strings.Fields(args)...).Start().RequireExit(0)
		assert.Equal(t, lines(want...), p.Stdout.String(), "checksum %s", args)
		assert.Empty(t, p.Stderr.String())
	}
}

func TestOddNamesAreEscaped(t *testing.T) {
	enterTree(t)
	for _, name := range []string{"a\\b", "c\nd", "e\rf", "g\th"} {
		require.NoError(t, os.WriteFile(name, nil, 0o644))
		require.NoError(t, os.Chmod(name, 0o644))
	}
	const empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	want := `\` + empty + `  ./a\\b` + "\n" +
		`\` + empty + `  ./c\nd` + "\n" +
		`\` + empty + `  ./e\rf` + "\n" +
		empty + "  ./g\th\n"
	assert.Equal(t, want, proctest.New(t).Start().RequireExit(0).Stdout.String())
}

func TestManyFilesKeepTheirOrder(t *testing.T) {
	var paths []string
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf("./%d/%03d", i/100, i))
	}
	enterTree(t, paths...)
	assert.Equal(t, lines(paths...), proctest.New(t).Start().RequireExit(0).Stdout.String())
}

func TestUnreadableEntriesAreNamedAndTheRestGoOn(t *testing.T) {
	enterTree(t, "a", "b", "d")
	require.NoError(t, os.Chmod("b", 0))
	require.NoError(t, os.Mkdir("c", 0))

	p := proctest.New(t, "missing", ".").Start().RequireExit(1)
	assert.Equal(t, lines("./a", "./d"), p.Stdout.String())
	assert.Equal(t, `checksum: stat missing: no such file or directory
checksum: open ./b: permission denied
checksum: open ./c: permission denied
`, p.Stderr.String())
}

func TestWriteErrorFails(t *testing.T) {
	enterTree(t, "a")
	p := proctest.New(t).BreakStdout().Start().RequireExit(1)
	assert.Contains(t, p.Stderr.String(), "broken pipe")
}

// pipeOf returns a pipe that gives text. Any user may open it again by name.
func pipeOf(t *testing.T, text string) *os.File {
	t.Helper()
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	_ = r.Chmod(0o666) // only Linux checks the mode, and others may refuse to set it
	go func() {
		defer w.Close()
		_, _ = io.WriteString(w, text)
	}()
	return r
}

func TestPipesAndDevicesAreReadWhenTheyAreArguments(t *testing.T) {
	for path, text := range map[string]string{"-": "in", "/dev/stdin": "in", "/dev/fd/3": "hi\n", "/dev/null": ""} {
		p := proctest.New(t, path)
		p.Cmd.Stdin = pipeOf(t, "in")
		p.Cmd.ExtraFiles = []*os.File{pipeOf(t, "hi\n")} // as a shell passes <(echo hi)
		want := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), path)
		assert.Equal(t, want, p.Start().RequireExit(0).Stdout.String())
	}
}

func TestTwoNamesForOnePipeDoNotShareIt(t *testing.T) {
	text := strings.Repeat("x", 8<<20)
	p := proctest.New(t, "-", "/dev/stdin")
	p.Cmd.Env = append(p.Cmd.Env, "GOMAXPROCS=2")
	p.Cmd.Stdin = pipeOf(t, text)
	want := fmt.Sprintf("%x  -\n%x  /dev/stdin\n", sha256.Sum256([]byte(text)), sha256.Sum256(nil))
	assert.Equal(t, want, p.Start().RequireExit(0).Stdout.String())
}

func TestLeavingTheLoopEndsTheWalk(t *testing.T) {
	enterTree(t, "a/b", "a/c", "d")
	for f, err := range files([]string{".", "missing"}) {
		require.NoError(t, err)
		assert.Equal(t, "./a/b", f.path)
		break
	}
}
