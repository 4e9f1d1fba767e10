// Server is an HTTP service that factors integers. Every request fans out on
// one pool, of which no tenant may take more than half. From the repository
// root:
//
//	go run -C examples/server . [-addr HOST:PORT] [-tenants A,B] [-workers N] [-queue N] [-grace D]
//	curl -d '[360, 600851475143]' 'localhost:8080/factor/red?priority=5'
//	curl localhost:8080/metrics
//
// Waiting work starts highest priority first. A tenant whose queue is full gets
// 429, and the others do not notice. On SIGTERM or Ctrl-C the server finishes
// the requests in flight, and then stops the pool. A client has 5 seconds to send
// its request and as long to take the reply, or a quarter of -grace if that is
// less, so one that stalls cannot hold up the stop.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	cp "github.com/claypoole/claypoole"
)

var (
	addr      = flag.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	tenants   = flag.String("tenants", "red,blue", "the tenants' `names`, with commas between them")
	workers   = flag.Int("workers", max(2, runtime.GOMAXPROCS(0)), "how many numbers to factor at once")
	queueSize = flag.Int("queue", 64, "how many numbers each tenant may have waiting")
	grace     = flag.Duration("grace", 30*time.Second, "how long a stop waits for work in flight")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("server: ")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	case *workers < 1 || *queueSize < 1 || *grace <= 0:
		log.Fatal("-workers, -queue and -grace must be positive")
	case !regexp.MustCompile(`^[\pL\d_-]+(,[\pL\d_-]+)*$`).MatchString(*tenants):
		log.Fatalf("-tenants %q: want names of letters, digits, - and _, with only commas between them", *tenants)
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	// The pool is not tied to the signal: requests in flight still need it.
	pool := cp.NewPool(*workers, cp.WithQueueSize(*queueSize))
	server := newService(pool, strings.Split(*tenants, ","), min(5*time.Second, *grace/4)).server()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		return err
	}
	log.Printf("listening on http://%s", listener.Addr())

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-signalled.Done():
		stop() // a second signal ends it at once
	}

	ctx, cancel := context.WithTimeout(context.Background(), *grace)
	defer cancel()
	log.Print("stopping the HTTP server")
	err = server.Shutdown(ctx)
	log.Print("stopping the pool")
	return errors.Join(err, pool.Shutdown(ctx))
}
