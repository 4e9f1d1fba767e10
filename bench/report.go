package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// A row is a measurement that -run can choose. It makes its inputs only when it is
// measured, so that they are not on the heap while other rows are.
type row struct {
	name    string
	measure func(settings) ([]line, error)
}

// A line is one line of the table, with its cells as they are printed.
type line struct {
	detail       string // follows the row's name
	ours, allocs string
	peer, theirs string
	ratio        string
	target       string
	met          bool
}

// timed returns the row for a race.
func timed(name string, build func() race) row {
	return row{name, func(s settings) ([]line, error) {
		r := build()
		ours, peers, err := r.measure(s)
		if err != nil {
			return nil, err
		}
		lines := []line{compare("", ours[0], peers, wallOf, r.target)}
		if hasCPUTime && (r.showCPU || r.cpuTarget > 0) {
			lines = append(lines, compare("CPU time", ours[0], peers, cpuOf, r.cpuTarget))
		}
		for _, other := range ours[1:] {
			lines = append(lines, compare(other.name, other, peers, wallOf, 0))
		}
		if s.verbose {
			for _, peer := range peers {
				lines = append(lines, compare("one peer", ours[0], []result{peer}, wallOf, 0))
			}
		}
		return lines, nil
	}}
}

// compare sets ours beside the peer with the lowest cost.
func compare(detail string, ours result, peers []result, cost func(result) float64, target float64) line {
	l := line{detail: detail, ours: duration(cost(ours)), allocs: fmt.Sprintf("%.2f", ours.allocs)}
	if len(peers) == 0 {
		return l
	}
	best := slices.MinFunc(peers, func(a, b result) int { return cmp.Compare(cost(a), cost(b)) })
	ratio := cost(best) / cost(ours)
	l.peer, l.theirs, l.ratio = best.name, duration(cost(best)), fmt.Sprintf("%.2f×", ratio)
	if target > 0 {
		l.target, l.met = fmt.Sprintf("%g×", target), ratio >= target
	}
	return l
}

// printTable measures the rows, and prints them in Markdown as they finish.
func printTable(w io.Writer, rows []row, s settings) error {
	const format = "| %-48s | %9s | %6s | %-39s | %9s | %7s | %10s | %-7s |\n"
	fmt.Fprintf(w, format, "Row", "Claypoole", "Allocs", "Fastest peer", "Theirs", "Ratio", "Target", "Verdict")
	fmt.Fprintln(w, "|---|--:|--:|---|--:|--:|--:|---|")
	verdicts := map[string]int{}
	for _, r := range rows {
		lines, err := r.measure(s)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		for _, l := range lines {
			name := r.name
			if l.detail != "" {
				name += ", " + l.detail
			}
			fmt.Fprintf(w, format, name, l.ours, l.allocs, l.peer, l.theirs, l.ratio, l.target, l.verdict())
			verdicts[l.verdict()]++
		}
	}
	if met, missed := verdicts["met"], verdicts["missed"]; met+missed > 0 {
		fmt.Fprintf(w, "\nTargets: %d met, %d missed.\n", met, missed)
	}
	return nil
}

func (l line) verdict() string {
	switch {
	case l.target == "":
		return ""
	case l.met:
		return "met"
	}
	return "missed"
}

func duration(nanos float64) string {
	switch {
	case nanos < 100:
		return fmt.Sprintf("%.1f ns", nanos)
	case nanos < 1e4:
		return fmt.Sprintf("%.0f ns", nanos)
	case nanos < 1e7:
		return fmt.Sprintf("%.1f µs", nanos/1e3)
	}
	return fmt.Sprintf("%.1f ms", nanos/1e6)
}
