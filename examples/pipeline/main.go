// Pipeline fetches web pages on a wide pool, parses them on a pool the size of
// the machine, and stores them in SQLite in batches. From the repository root:
//
//	go run -C examples/pipeline . [-db FILE] [-rate N] [-timeout D] [URL...]
//
// With no URL it fetches pages that it serves itself, on loopback. A page that
// keeps failing is named on standard error, the rest go on, and the exit status
// is 1. Ctrl-C cancels the requests in flight, finishes the current batch and
// exits with status 130.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/time/rate"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

const (
	connections = 32
	batchSize   = 50
	batchWait   = 200 * time.Millisecond
)

var (
	dbPath    = flag.String("db", "pages.db", "the SQLite `file` to fill")
	perSecond = flag.Float64("rate", 100, "the most requests to make in a second")
	timeout   = flag.Duration("timeout", 10*time.Second, "how long one try at a page may take")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pipeline: ")
	flag.Parse()
	if *perSecond <= 0 || *timeout <= 0 {
		log.Fatal("-rate and -timeout must be positive")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends it at once

	switch err := run(ctx, flag.Args()); {
	case err == nil:
	case errors.Is(err, context.Cause(ctx)):
		log.Print("interrupted")
		os.Exit(130)
	default:
		log.Fatal(err)
	}
}

func run(ctx context.Context, urls []string) error {
	if len(urls) == 0 {
		site, pages := serveDemo()
		defer site.Close()
		urls = pages
	}
	db, err := openStore(*dbPath)
	if err != nil {
		return err
	}
	defer db.Close()

	stored := 0
	bar := progressbar.NewOptions(len(urls), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount())
	defer func() {
		fmt.Fprintln(os.Stderr)
		fmt.Printf("stored %d of %d pages in %s\n", stored, len(urls), *dbPath)
	}()

	web := fetcher{rate.NewLimiter(rate.Limit(*perSecond), 1), *timeout}
	network, cpu := cp.NewPool(connections), cp.NewPool(runtime.GOMAXPROCS(0))

	responses := cp.UPMapErr(ctx, network, web.fetch, slices.Values(urls), cp.ContinueOnError())
	pages := cp.UPMapErr(ctx, cpu, parse, responses, cp.ContinueOnError())
	for batch, err := range iter.BatchErr(pages, batchSize, batchWait) {
		var item *cp.ItemError
		switch {
		case errors.As(err, &item): // one bad page
			_ = bar.Clear()
			log.Print(item.Err)
			_ = bar.Add(1)
		case err != nil:
			return err
		default:
			if err := db.save(batch); err != nil {
				return err // leaving the loop stops both stages
			}
			stored += len(batch)
			_ = bar.Add(len(batch))
		}
	}
	if stored < len(urls) {
		return fmt.Errorf("%d of %d pages failed", len(urls)-stored, len(urls))
	}
	return nil
}
