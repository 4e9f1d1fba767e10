// Mutate measures how well the tests guard internal/. It makes small faults there,
// called mutants, and prints those that no test notices.
//
//	go run ./tools/mutate                       # a seeded, uniform sample
//	go run ./tools/mutate -run Group NAME...    # named mutants, against some tests
//
// Run it from the root of the module. A name holds a line and a column, so it is
// valid until its file changes, and a sample is the same until internal/ does.
//
// Compiling the tests takes far longer than running them. So all the chosen mutants
// go into one build, through an overlay that leaves the tree as it is, and an
// environment variable switches one on. Each test first runs with none, to show that
// it passes, how long it takes and which mutants would have changed its course. A
// mutant then meets only those tests, the quickest first.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

var (
	size     = flag.Int("n", 220, "the size of the sample")
	seed     = flag.Uint64("seed", 1, "the seed of the sample")
	packages = flag.String("packages", "./test,./iter", "the packages whose tests run")
	pattern  = flag.String("run", "^(Test|Example)", "a regular expression that selects top-level tests")
	list     = flag.Bool("list", false, "print the mutants and run nothing")
)

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	all, err := findMutants("internal")
	if err != nil {
		return err
	}
	chosen, err := choose(all, names)
	if err != nil {
		return err
	}
	if *list {
		for _, m := range chosen {
			fmt.Println(m)
		}
		fmt.Printf("%d mutants in all, %d chosen\n", len(all), len(chosen))
		return nil
	}

	dir, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(dir, chosen)
	if err != nil {
		return err
	}
	var batches []batch
	for pkg := range strings.SplitSeq(*packages, ",") {
		s, err := buildSuite(dir, overlay, pkg)
		if err != nil {
			return err
		}
		tests, err := s.survey(*pattern)
		if err != nil {
			return err
		}
		batches = append(batches, inBatches(s, tests)...)
	}

	survivors := hunt(chosen, batches)
	for _, m := range survivors {
		fmt.Println("survived:", m)
	}
	killed := len(chosen) - len(survivors)
	fmt.Printf("%d mutants in all, %d tried, %d killed (%.1f%%)\n",
		len(all), len(chosen), killed, 100*float64(killed)/float64(len(chosen)))
	return nil
}

// choose gives the named mutants, or a sample if there are no names.
func choose(all []mutant, names []string) ([]mutant, error) {
	var indexes []int
	for _, name := range names {
		i := slices.IndexFunc(all, func(m mutant) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no mutant is named %s", name)
		}
		indexes = append(indexes, i)
	}
	if len(names) == 0 {
		if *size < 1 {
			return nil, fmt.Errorf("-n is %d, and must be at least 1", *size)
		}
		indexes = rand.New(rand.NewPCG(*seed, 0)).Perm(len(all))[:min(*size, len(all))]
	}
	slices.Sort(indexes)
	var chosen []mutant
	for _, i := range slices.Compact(indexes) {
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
