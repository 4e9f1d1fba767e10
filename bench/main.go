// Command bench times this library and its peers in turn, and prints a table of
// medians and ratios. From this directory:
//
//	go run .                  the rows that have targets
//	go run . -set more        other entry points, shapes of load and real work
//	go run . -chart out.svg   throughput against task size
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		set     = flag.String("set", "targets", "the rows to time: targets or more")
		only    = flag.String("run", "", "time only the rows whose names match this `regexp`")
		rounds  = flag.Int("rounds", 7, "how often each contender is timed")
		chart   = flag.String("chart", "", "time a range of task sizes, and draw them in this SVG `file`")
		alone   = flag.Bool("alone", false, "leave the peers out")
		profile = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	)
	flag.Parse()
	match, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	rows, known := map[string]func() []row{"targets": targetRows, "more": moreRows}[*set]
	if !known || *rounds < 1 {
		return fmt.Errorf("-set must be targets or more, and -rounds at least 1")
	}
	fmt.Printf("%s %s/%s, GOMAXPROCS %d, medians of %d rounds\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), *rounds)
	defer reportCrossing()()
	if *chart != "" {
		return drawChart(*chart, *rounds)
	}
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
	fmt.Println("| Work | Claypoole | Allocs | Fastest peer | Its time | Ratio | Target |")
	fmt.Println("|---|--:|--:|---|--:|--:|--:|")
	for _, r := range rows() {
		if *alone {
			r.peers = nil
		}
		if match.MatchString(r.name) {
			fmt.Println(r.report(*rounds))
		}
	}
	return nil
}
