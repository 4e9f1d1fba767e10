// Thumbnails makes a small PNG of every picture under a folder, on every core and
// within a fixed amount of memory. From the repository root:
//
//	go run -C examples/thumbnails . [-out DIR] [-size PIXELS] [-budget MIB] [DIR]
//
// With no DIR it draws some pictures of its own. Under "go run -C", a relative
// path starts in examples/thumbnails. The thumbnail of a/b.jpg is OUT/a/b.jpg.png.
//
// The size of a pool cannot bound the memory here, since one picture may need a
// thousand times as much as the next. So each is charged what its header says
// that it will need: small ones run side by side, and a large one has the budget
// to itself.
//
// It reads JPEG, PNG, GIF, WebP, TIFF and BMP, and does not apply the rotation
// that a camera records in EXIF. A picture that cannot be read, or that needs more
// than the whole budget, is named on standard error, the rest go on, and the exit
// status is 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"

	cp "github.com/claypoole/claypoole"
)

const (
	mib      = 1 << 20
	overhead = 16 * mib // the memory that is not charged to any picture
)

var (
	outDir = flag.String("out", "thumbs", "the `folder` to write to")
	size   = flag.Int("size", 256, "the longer side of a thumbnail, in `pixels`")
	budget = flag.Int64("budget", 1024, "the memory for the pictures in hand, in `MiB`")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("thumbnails: ")
	flag.Parse()
	switch {
	case flag.NArg() > 1:
		log.Fatalf("unexpected argument %q: give the options first, and then one folder", flag.Arg(1))
	case *size < 1 || *size > 1<<14 || *budget < 1 || *budget > 1<<30:
		log.Fatalf("want -size from 1 to %d, and -budget from 1 to %d", 1<<14, 1<<30)
	}
	// The budget bounds what is in use. This keeps garbage from doubling it.
	debug.SetMemoryLimit(*budget*mib + overhead)

	if err := run(context.Background(), flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) (err error) {
	if flag.NArg() == 0 {
		if dir, err = os.MkdirTemp("", "thumbnails"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := drawDemo(ctx, dir); err != nil {
			return err
		}
	}

	made, failed := 0, 0
	thumbs := cp.UPMapErr(ctx, cp.NewPool(runtime.GOMAXPROCS(0)), shrink, pictures(dir, *outDir),
		cp.WithBudget(*budget*mib, func(p picture) int64 { return p.cost }),
		cp.OnError(func(p picture, err *cp.ItemError) error {
			log.Printf("%s: %v", p.path, err.Err)
			failed++
			return nil
		}),
	)
	for thumb, err := range thumbs {
		if err == nil {
			err = thumb.save()
		}
		if err != nil {
			return err // a full disk would fail every other picture too
		}
		made++
	}

	fmt.Printf("made %d thumbnails in %s\n", made, *outDir)
	switch {
	case failed > 0:
		return fmt.Errorf("%d of %d pictures failed", failed, made+failed)
	case made == 0:
		return errors.New("found no pictures in " + dir)
	}
	return nil
}
