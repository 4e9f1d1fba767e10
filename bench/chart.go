package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

// A series is one line of the chart: items a second at each task size.
type series struct {
	name, colour string
	rates        []float64
}

var taskSizes = []time.Duration{10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000}

// drawChart times an ordered map on a pool of 8 at each task size. It prints the
// times, and draws the throughput. A peer's best setting stands for it.
func drawChart(path string, set settings) error {
	lines := []series{
		{name: "claypoole", colour: "#0072b2"}, {name: "plain loop", colour: "#555555"},
		{name: "rill", colour: "#d55e00"}, {name: "juniper", colour: "#009e73"}, {name: "conc", colour: "#cc79a7"},
	}
	var header strings.Builder
	header.WriteString("| Task |")
	for _, s := range lines {
		header.WriteString(" " + s.name + " |")
	}
	fmt.Printf("%s\n|%s\n", header.String(), strings.Repeat("--:|", len(lines)+1))
	for _, size := range taskSizes {
		l := ints(busy(size))
		r := l.orderedRace(8, int(50*time.Millisecond/(size+time.Microsecond)))
		r.peers = append(r.peers, contender{"plain loop", l.plainLoop})
		ours, peers, err := r.measure(set)
		if err != nil {
			return err
		}
		results := append(ours, peers...)
		fmt.Printf("| %v |", size)
		for i, s := range lines {
			best := math.Inf(1)
			for _, r := range results {
				if strings.HasPrefix(r.name, s.name) {
					best = min(best, r.wall)
				}
			}
			lines[i].rates = append(s.rates, 1e9/best)
			fmt.Printf(" %s |", duration(best))
		}
		fmt.Println()
	}
	return os.WriteFile(path, []byte(svg(lines)), 0o644)
}

// svg draws the series on logarithmic axes.
func svg(lines []series) string {
	const left, right, top, bottom = 70.0, 700.0, 50.0, 370.0
	x := func(d time.Duration) float64 { return left + (right-left)*(math.Log10(float64(d))-1)/4 }
	y := func(rate float64) float64 { return bottom - (bottom-top)*(math.Log10(rate)-3.8)/4.4 }
	var b strings.Builder
	text := func(x, y float64, anchor, s string) {
		fmt.Fprintf(&b, `<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, s)
	}
	line := func(colour string, width float64, points ...float64) {
		fmt.Fprintf(&b, `<polyline fill="none" stroke="%s" stroke-width="%g" points="%s"/>`+"\n",
			colour, width, strings.Trim(fmt.Sprintf("%.1f", points), "[]"))
	}
	b.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 420" font-family="sans-serif" font-size="13">` +
		"\n" + `<rect width="740" height="420" fill="white"/>` + "\n")
	text(left, 28, "start", "Items a second through an ordered map, pool of 8 (higher is better)")
	text((left+right)/2, bottom+40, "middle", "CPU time of one task")
	for i, label := range []string{"10k", "100k", "1M", "10M", "100M"} {
		level := y(math.Pow10(4 + i))
		line("#dddddd", 1, left, level, right, level)
		text(left-8, level+4, "end", label)
	}
	for _, size := range taskSizes {
		text(x(size), bottom+18, "middle", size.String())
	}
	for i, s := range lines {
		var points []float64
		for j, rate := range s.rates {
			points = append(points, x(taskSizes[j]), y(rate))
		}
		width, level := 1.5, top+32+18*float64(i)
		if i == 0 {
			width = 3
		}
		line(s.colour, width, points...)
		line(s.colour, width, right-120, level, right-95, level)
		text(right-88, level+4, "start", s.name)
	}
	return b.String() + "</svg>\n"
}
