// Command bench times this library and its peers in turn, and prints a table of
// medians, ratios and targets. From this directory:
//
//	go run .                      the rows that have targets, and three whole jobs
//	go run . -run pmap/trivial -v some of them, with every peer's figure
//	go run . -set functions       each public function, on a small and a large input
//	go run . -set more            other shapes of items, tasks and pools
//	go run . -cores               throughput against the number of cores
//	go run . -chart out.svg       throughput against task size
//
// A ratio is the fastest peer's median divided by this library's, so above 1 this
// library is ahead. Figures are for one item, or for one call in the rows named
// "call-of". Allocations include the benchmark's own closures and items. The library
// has its default options unless a line names one.
//
// The exit status is 1 if a contender gives a wrong result. A missed target does not
// change it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// settings say how rows are chosen and measured.
type settings struct {
	match   *regexp.Regexp
	rounds  int
	sample  time.Duration // a contender repeats its job until this much time has passed
	alone   bool
	verbose bool
}

var sets = map[string]func() []row{
	"targets":   targetRows,
	"functions": functionRows,
	"more":      moreRows,
	"all":       func() []row { return slices.Concat(targetRows(), functionRows(), moreRows()) },
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	check(run())
}

func run() error {
	s := settings{match: regexp.MustCompile("")}
	flag.Func("run", "time only the rows whose names match this `regexp`", func(expr string) (err error) {
		s.match, err = regexp.Compile(expr)
		return err
	})
	flag.IntVar(&s.rounds, "rounds", 7, "how often each contender is timed; rows that take long get half as many")
	flag.DurationVar(&s.sample, "time", 40*time.Millisecond, "the least time that a contender runs in each round")
	flag.BoolVar(&s.alone, "alone", false, "leave the peers out")
	flag.BoolVar(&s.verbose, "v", false, "print every peer, not only the fastest")
	var (
		set     = flag.String("set", "targets", "the rows to time: targets, functions, more or all")
		list    = flag.Bool("list", false, "print the names of the rows, and time nothing")
		procs   = flag.Int("procs", runtime.GOMAXPROCS(0), "GOMAXPROCS; with -cores, the most to try")
		cores   = flag.Bool("cores", false, "time throughput against the number of cores")
		chart   = flag.String("chart", "", "time a range of task sizes, and draw them in this SVG `file`")
		profile = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	)
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose rows with -run", flag.Arg(0))
	case sets[*set] == nil:
		return errors.New("-set must be targets, functions, more or all")
	case s.rounds < 1 || *procs < 1:
		return errors.New("-rounds and -procs must be at least 1")
	case *chart != "" && s.alone:
		return errors.New("-chart needs the peers, so it cannot go with -alone")
	}
	runtime.GOMAXPROCS(*procs)

	rows := sets[*set]()
	if *cores {
		rows = coreRows(*procs)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !s.match.MatchString(r.name) })
	if len(rows) == 0 {
		return fmt.Errorf("no row matches %q; see -list and -set", s.match)
	}
	if *list {
		for _, r := range rows {
			fmt.Println(r.name)
		}
		return nil
	}

	fmt.Printf("%s %s/%s, %d cores, GOMAXPROCS %d, medians of %d rounds\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *procs, s.rounds)
	defer reportCrossing()()
	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if *chart != "" {
		return drawChart(*chart, s)
	}
	return printTable(os.Stdout, rows, s)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
