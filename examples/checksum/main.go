// Checksum prints the line that sha256sum prints for every regular file under
// the given directories, or under the current one. From the repository root:
//
//	go run ./examples/checksum [DIR...]
//
// Files are hashed on every core while the walk goes on, and are printed in
// the order of the walk: by name within each directory. A symbolic link is
// followed only when it is an argument. Whatever cannot be read is named on
// standard error, the rest go on, and the exit status is 1.
package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	cp "github.com/claypoole/claypoole"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("checksum: ")
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is a write error like any other

	roots := os.Args[1:]
	if len(roots) == 0 {
		roots = []string{"."}
	}

	pool := cp.NewPool(runtime.GOMAXPROCS(0))
	out := bufio.NewWriter(os.Stdout)
	status := 0
	for line, err := range cp.PMapErr(context.Background(), pool, sumLine, files(roots), cp.ContinueOnError()) {
		if item := (*cp.ItemError)(nil); errors.As(err, &item) {
			err = item.Err // the file's name says more than its index
		}
		if err != nil {
			log.Print(err)
			status = 1
		} else if _, err := out.WriteString(line); err != nil {
			break // Flush returns the same error
		}
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// sumLine hashes one file. As in sha256sum, a line whose name had to be
// escaped starts with a backslash.
func sumLine(_ context.Context, path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	name, mark := escaper.Replace(path), ""
	if name != path {
		mark = `\`
	}
	return fmt.Sprintf("%s%x  %s\n", mark, hash.Sum(nil), name), nil
}

// files gives the regular files under roots, and an error in place of
// anything that it cannot list.
func files(roots []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, root := range roots {
			var more bool
			if info, err := os.Stat(root); err != nil {
				more = yield("", err)
			} else {
				more = walk(root, info.Mode(), yield)
			}
			if !more {
				return
			}
		}
	}
}

// walk yields the regular files at or under path, and reports whether to go
// on. It spells paths as find does; filepath.WalkDir would clean them.
func walk(path string, mode fs.FileMode, yield func(string, error) bool) bool {
	if !mode.IsDir() {
		return !mode.IsRegular() || yield(path, nil)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !yield("", err) {
		return false
	}
	dir := strings.TrimSuffix(path, "/") + "/"
	for _, entry := range entries {
		if !walk(dir+entry.Name(), entry.Type(), yield) {
			return false
		}
	}
	return true
}
