package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A suite is the test binary of one package.
type suite struct{ pkg, binary string }

// A test is a top-level test, as it ran with no mutant.
type test struct {
	name    string
	took    time.Duration
	reached []string // the numbers of the mutants that would have changed its course
}

func buildSuite(dir, overlay, pkg string) (suite, error) {
	log.Println("building", pkg)
	s := suite{pkg, filepath.Join(dir, filepath.Base(pkg)+".test")}
	out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", s.binary, pkg).CombinedOutput()
	if err != nil {
		return s, fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return s, nil
}

// survey runs each test that matches pattern by itself. One that fails can prove
// nothing about a mutant, so it is reported and left out.
func (s suite) survey(pattern string) (tests []test, err error) {
	names, err := exec.Command(s.binary, "-test.list", pattern).Output()
	if err != nil {
		return nil, fmt.Errorf("listing the tests of %s: %w", s.pkg, err)
	}
	trace := s.binary + ".trace"
	for name := range strings.FieldsSeq(string(names)) {
		if strings.HasPrefix(name, "Benchmark") {
			continue
		}
		if err := os.WriteFile(trace, nil, 0o600); err != nil {
			return nil, err
		}
		began := time.Now()
		if result, out := s.run([]string{name}, 2*time.Minute, "MUTANT_TRACE="+trace); result != passed {
			log.Printf("leaving out %s, which does not pass with no mutant:\n%s", name, out)
			continue
		}
		took := time.Since(began)
		reached, err := os.ReadFile(trace)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test{name, took, strings.Fields(string(reached))})
	}
	return tests, nil
}

type outcome int

const (
	passed outcome = iota
	failed
	timedOut
)

// run runs the named tests with one more environment variable, until the first fails.
func (s suite) run(names []string, limit time.Duration, variable string) (outcome, []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.binary, "-test.failfast", "-test.run", "^("+strings.Join(names, "|")+")$")
	cmd.Dir, cmd.Env = s.pkg, append(os.Environ(), variable, "RAPID_SHRINKTIME=1ms")
	out, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		log.Fatalf("starting the tests of %s: %v", s.pkg, err)
	case cmd.ProcessState.Success():
		return passed, out
	case ctx.Err() != nil:
		return timedOut, out
	}
	return failed, out
}

// A batch is tests that share a process.
type batch struct {
	suite suite
	tests []test
	took  time.Duration
}

// inBatches groups tests, the quickest first, into batches of about a second.
func inBatches(s suite, tests []test) (batches []batch) {
	slices.SortFunc(tests, func(a, b test) int { return cmp.Compare(a.took, b.took) })
	for _, t := range tests {
		if len(batches) == 0 || batches[len(batches)-1].took+t.took > time.Second {
			batches = append(batches, batch{suite: s})
		}
		last := &batches[len(batches)-1]
		last.tests, last.took = append(last.tests, t), last.took+t.took
	}
	return batches
}

// hunt gives the mutants that survive every batch.
func hunt(mutants []mutant, batches []batch) (survivors []mutant) {
	slices.SortStableFunc(batches, func(a, b batch) int { return cmp.Compare(a.tests[0].took, b.tests[0].took) })
	killed := map[int]bool{}
	for i, b := range batches {
		log.Printf("batch %d of %d, %d alive: %d tests from %s on, %v", i+1, len(batches),
			len(mutants)-len(killed), len(b.tests), b.tests[0].name, b.took.Round(time.Millisecond))
		for n, m := range mutants {
			if killed[n] {
				continue
			}
			if killer := b.try(strconv.Itoa(n)); killer != "" {
				killed[n] = true
				log.Printf("killed %s by %s", m.name, killer)
			}
		}
	}
	for n, m := range mutants {
		if !killed[n] {
			survivors = append(survivors, m)
		}
	}
	return survivors
}

var failure = regexp.MustCompile(`--- FAIL: (\w+)`)

// try runs the tests that reach a mutant, and says what killed it, if anything did. A
// timeout counts only if, just afterwards, they pass in half the time with no mutant.
func (b batch) try(number string) (killer string) {
	var names []string
	limit := time.Second
	for _, t := range b.tests {
		if slices.Contains(t.reached, number) {
			names, limit = append(names, t.name), limit+3*t.took
		}
	}
	if names == nil {
		return ""
	}
	for range 3 {
		result, out := b.suite.run(names, limit, "MUTANT="+number)
		if result == passed {
			return ""
		}
		if match := failure.FindSubmatch(out); match != nil {
			return string(match[1])
		}
		if result == failed {
			return "a crash or a leak"
		}
		if control, _ := b.suite.run(names, limit/2, "MUTANT="); control == passed {
			return fmt.Sprintf("a timeout of %v", limit.Round(time.Millisecond))
		}
		limit *= 2
	}
	return ""
}
