package main

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/bradenaw/juniper/iterator"
)

// hashRace walks Go's source tree and makes the lines that sha256sum would print, in
// the walk's order. The serial run that gives the checksum also fills the file cache.
func hashRace() race {
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	files := filesUnder(must(filepath.EvalSymlinks(filepath.Join(goroot, "src"))))
	l := load[string, []byte]{
		source: func(int) iter.Seq[string] { return files },
		iterator: func(int) iterator.Iterator[string] {
			next, _ := iter.Pull(files) // read to its end, so there is nothing to stop
			return nextFunc[string](next)
		},
		task: hashLine,
		fold: appendOutput,
	}
	return wholeJob(l, runtime.GOMAXPROCS(0), count(files), 16)
}

func filesUnder(root string) iter.Seq[string] {
	return func(yield func(string) bool) {
		check(filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() && !yield(path) {
				return fs.SkipAll
			}
			return err
		}))
	}
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func hashLine(path string) []byte {
	f := must(os.Open(path))
	defer f.Close()
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	h := sha256.New()
	must(io.CopyBuffer(h, struct{ io.Reader }{f}, buffer[:])) // the file's own WriteTo would allocate a buffer
	return fmt.Appendf(nil, "%x  %s\n", h.Sum(nil), path)
}

// appendOutput extends the checksum of a job's output with these bytes.
func appendOutput(sum int, b []byte) int { return int(crc32.Update(uint32(sum), crc32.IEEETable, b)) }
