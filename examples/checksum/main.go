// Checksum prints the line that sha256sum prints for each file that it is given,
// and for every regular file under each directory. With no argument it takes the
// current directory. From the repository root:
//
//	go run ./examples/checksum [PATH...]
//
// Files are hashed on every core while the walk goes on, and are printed in
// the order of the walk: by name within each directory. A symbolic link, a pipe
// or a device is read only when it is an argument, and "-" is standard input.
// Whatever cannot be read is named on standard error, the rest go on, and the
// exit status is 1.
package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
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

	flag.Usage = func() { log.Print("usage: checksum [PATH...]") }
	flag.Parse()
	roots := flag.Args()
	if len(roots) == 0 {
		roots = []string{"."}
	}

	pool := cp.NewPool(runtime.GOMAXPROCS(0))
	out := bufio.NewWriter(os.Stdout)
	status := 0
	lines := cp.PMapErr(context.Background(), pool, sumLine, files(roots), cp.ContinueOnError(), cp.LimitBy(file.turn, 1))
	for line, err := range lines {
		if item, ok := errors.AsType[*cp.ItemError](err); ok {
			err = item.Err // the file's name says more than its index
		}
		if err != nil {
			log.Print(err)
			status = 1
		} else if _, err := out.WriteString(line); err != nil {
			log.Fatal(err) // leaving the loop would wait for a task that may be reading a terminal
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
func sumLine(_ context.Context, f file) (string, error) {
	r, err := f.open()
	if err != nil {
		return "", err
	}
	defer r.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return "", err
	}
	name, mark := escaper.Replace(f.path), ""
	if name != f.path {
		mark = `\`
	}
	return fmt.Sprintf("%s%x  %s\n", mark, hash.Sum(nil), name), nil
}
