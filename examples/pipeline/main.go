// Pipeline is a web crawler. It fetches pages on a wide pool, counts their words
// on a pool the size of the machine, and stores them in SQLite in batches. From
// the repository root:
//
//	go run -C examples/pipeline . [-db FILE] [-max N] [-rate N] [-timeout D] [URL...]
//
// With no URL it crawls three sites that it serves itself, on loopback. Under
// "go run -C", a relative FILE is in examples/pipeline.
//
// It follows the links that stay on their host, with at most two requests to a
// host at once, and waits as long as a Retry-After header asks. It does not read
// robots.txt, so point it at sites of your own. Pages go to the table "pages", and
// those that keep failing to "dead_letters"; other programs may read both
// meanwhile. Standard error shows a line for each stage, and at the end names the
// stage that held the others back.
//
// The exit status is 1 if a URL that was given failed. Ctrl-C cancels the requests
// in flight, stores the pages that are past them, and exits with status 130.
package main

import (
	"cmp"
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

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

const (
	connections = 32
	perHost     = 2
	batchSize   = 50
	batchWait   = 200 * time.Millisecond
)

var (
	dbPath    = flag.String("db", "pages.db", "the SQLite `file` to fill")
	maxURLs   = flag.Int("max", 1000, "follow no more links once so many URLs are known")
	perSecond = flag.Float64("rate", 100, "the most requests to make in a second")
	timeout   = flag.Duration("timeout", 10*time.Second, "how long one try at a page may take")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pipeline: ")
	flag.Parse()
	if !(*maxURLs > 0 && *perSecond > 0 && *timeout > 0) {
		log.Fatal("-max, -rate and -timeout must be positive")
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

func run(ctx context.Context, urls []string) (err error) {
	if len(urls) == 0 {
		for range demoSites {
			site := serveDemo()
			defer site.Close()
			urls = append(urls, site.URL)
		}
	}
	web := newCrawler(newFetcher(*perSecond, *timeout), *maxURLs)
	seeds, err := web.seeds(urls)
	if err != nil {
		return err
	}
	db, err := openStore(*dbPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()

	var failedSeeds error
	deadLetter := func(l link, failure *cp.ItemError) error {
		log.Printf("%s: %v", l.url.Redacted(), failure.Err)
		if l.seed {
			failedSeeds = errors.New("a URL that was given could not be fetched")
		}
		return db.bury(l.url.Redacted(), failure.Err)
	}
	var fetching, parsing, storing cp.Meter
	stopDisplay := display([]stage{{"fetch", &fetching}, {"parse", &parsing}, {"store", &storing}})

	// Only the first stage is given ctx. Ctrl-C reaches the others as an error of
	// their source, so they finish what they hold.
	rest := context.WithoutCancel(ctx)
	documents := cp.UPWalk(ctx, cp.NewPool(connections), web.visit, slices.Values(seeds),
		cp.LimitBy(link.host, perHost), cp.OnError(deadLetter), cp.WithMeter(&fetching))
	pages := cp.UPMapErr(rest, cp.NewPool(runtime.GOMAXPROCS(0)), summarize, iter.FilterErr(documents, document.isHTML),
		cp.WithMeter(&parsing))
	err = cp.PDoseqErr(rest, cp.NewPool(1), iter.BatchErr(pages, batchSize, batchWait), db.save,
		cp.WithMeter(&storing))

	stopDisplay()
	fmt.Printf("stored %d pages and %d dead letters in %s\n", db.saved, db.buried, *dbPath)
	return cmp.Or(err, failedSeeds)
}
