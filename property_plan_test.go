//go:build go1.25

package claypoole_test

import (
	"maps"
	"math/rand/v2"
	"slices"

	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
)

// A propPlan describes a pipeline, and one thing that happens to it.
//
// Forms with no error result cannot take a fallible source, so the stages
// begin with some plain ones and the rest are fallible.
type propPlan struct {
	Items    int
	FromChan bool
	Pools    []propPool
	Stages   []propStage
	Plain    int  // how many stages are of a form with no error result
	Doseq    bool // the last stage is a PDoseq, and so there is no reader
	Tolerant bool // the fallible stages continue on error
	Host     int  // the pool in a task of which it all runs, or propUnset
	Jitter   uint64
	Fault    propFault
}

const (
	propMaxItems  = 12
	propMaxStages = 4
	propMaxPools  = 3
	propUnset     = -1
)

// A propPool is a root, a serial pool or a subpool of the pool before it. There
// are no siblings, since a cycle of waits through those may deadlock.
type propPool struct {
	Kind string
	Size int
}

type propStage struct {
	Glue            string // what stands before it
	Pool            int
	Lazy, Unordered bool
	Buffer, Backlog int // or propUnset
	Priority        int
	Ranked          bool   // by PriorityBy
	Nest            string // the key in poolWays by which each task waits for more work, if it does
	NestPool        int
}

// A propFault happens when item Item reaches Site.
type propFault struct {
	Kind       string
	Site, Item int
	Pool, Size int // for a stop, an abort or a resize
}

// A site is the number of a stage, or one of these, or the reader's, which
// follows the last stage.
const (
	propAtStart  = -2
	propAtSource = -1
)

type propItem struct{ ID, Trail int }

// after gives what a stage makes of an item.
func (item propItem) after(stage int) propItem {
	return propItem{item.ID, item.Trail*10 + stage + 1}
}

func propKept(item propItem) bool { return item.ID%3 != 1 }

const propTaken = 3

var propWayNames = slices.Sorted(maps.Keys(poolWays))

// propDice make every choice uniformly, where rapid's generators would favour
// the ends of a range. They are also much cheaper under the race detector.
type propDice struct{ *rand.Rand }

func (d propDice) oneIn(n int) bool { return d.IntN(n) == 0 }

func propOneOf[T any](d propDice, choices ...T) T { return choices[d.IntN(len(choices))] }

// propDrawPlan draws the dimensions from rapid, which can shrink them, and the
// details from dice.
func propDrawPlan(t *rapid.T) *propPlan {
	p := &propPlan{
		Items:  rapid.IntRange(0, propMaxItems).Draw(t, "items"),
		Pools:  make([]propPool, rapid.IntRange(1, propMaxPools).Draw(t, "pools")),
		Stages: make([]propStage, rapid.IntRange(1, propMaxStages).Draw(t, "stages")),
		Host:   propUnset,
	}
	d := propDice{rand.New(rand.NewPCG(
		rapid.Uint64().Draw(t, "dice"), rapid.Uint64Min(1<<32).Draw(t, "more dice"),
	))}

	p.FromChan, p.Doseq, p.Tolerant = d.oneIn(4), d.oneIn(4), d.oneIn(4)
	p.Plain, p.Jitter = d.IntN(len(p.Stages)+1), d.Uint64()
	if d.oneIn(4) {
		p.Host = d.IntN(len(p.Pools))
	}
	for i := range p.Pools {
		p.Pools[i] = propPool{"subpool", propOneOf(d, 1, 1, 2, 2, 3, 5, cp.Unlimited)}
		if i == 0 || d.oneIn(2) {
			p.Pools[i].Kind = propOneOf(d, "root", "root", "root", "root", "root", "serial")
		}
	}
	for k := range p.Stages {
		p.Stages[k] = p.drawStage(d, k)
	}
	for p.Fault = p.drawFault(d); !p.allows(p.Fault); {
		p.Fault = p.drawFault(d)
	}
	return p
}

func (p *propPlan) drawStage(d propDice, k int) propStage {
	s := propStage{
		Pool: d.IntN(len(p.Pools)), Lazy: d.oneIn(3), Unordered: d.oneIn(3), Ranked: d.oneIn(8),
		Buffer:   propOneOf(d, propUnset, propUnset, 0, 1, 2, 5),
		Backlog:  propOneOf(d, propUnset, propUnset, 0, 1, cp.Unlimited),
		Priority: propOneOf(d, 0, 0, 0, 0, 1, -1),
		Glue:     propOneOf(d, "", "", "", "", "Filter", "Batch", "timed Batch", "Take", "Zip", "Zip second"),
	}
	if p.isDoseq(k) {
		s.Lazy, s.Unordered = false, true
	}
	if s.Lazy || p.isDoseq(k) {
		s.Backlog = propUnset
	}
	if !s.Lazy && s.Buffer == 0 {
		s.Buffer = 1
	}

	// Take and Zip have no fallible form, and what Take keeps depends on order.
	_, hasErrForm := propFallibleGlue[s.Glue]
	if p.fallibleAt(k-1) && !hasErrForm || s.Glue == "Take" && !p.orderedBefore(k) {
		s.Glue = ""
	}

	if d.oneIn(8) {
		s.Nest, s.NestPool = propOneOf(d, propWayNames...), d.IntN(len(p.Pools))
		if p.rootOf(s.NestPool) != p.rootOf(s.Pool) {
			s.NestPool = s.Pool
		}
	}
	return s
}

func (p *propPlan) drawFault(d propDice) propFault {
	return propFault{
		Kind: propOneOf(d, "error", "error", "error", "panic", "Goexit", "cancel", "stop", "abort", "resize", "break", "break", "break"),
		Site: propAtStart + d.IntN(len(p.Stages)+3),
		Item: d.IntN(max(p.Items, 1)),
		Pool: d.IntN(len(p.Pools)),
		Size: propOneOf(d, 1, 2, 6),
	}
}

func (p *propPlan) allows(f propFault) bool {
	atReader := f.Site == len(p.Stages)
	inPipeline := f.Site != propAtStart && !atReader
	if atReader && p.Doseq {
		return false
	}
	switch f.Kind {
	case "error":
		return inPipeline && p.fallibleAt(f.Site)
	case "panic":
		return f.Site != propAtStart
	case "Goexit":
		return inPipeline && !slices.ContainsFunc(p.Pools, func(pool propPool) bool { return pool.Kind == "serial" })
	case "break":
		return atReader
	}
	return true
}

// fallibleAt reports whether a stage, or the source, can give errors. The
// source can if the first stage can.
func (p *propPlan) fallibleAt(site int) bool { return max(site, 0) >= p.Plain }

func (p *propPlan) isDoseq(k int) bool { return p.Doseq && k == len(p.Stages)-1 }

func (p *propPlan) orderedBefore(k int) bool {
	return !slices.ContainsFunc(p.Stages[:k], func(s propStage) bool { return s.Unordered })
}

func (p *propPlan) rootOf(pool int) int {
	for p.Pools[pool].Kind == "subpool" {
		pool--
	}
	return pool
}

// serial gives the results of the plain loops that the pipeline stands for.
// Where the faulty item reaches its site, cut says which items go on.
func (p *propPlan) serial(cut func(items []propItem, at int) []propItem) []propItem {
	items := make([]propItem, p.Items)
	for id := range items {
		items[id].ID = id
	}
	reach := func(site int) {
		at := slices.IndexFunc(items, func(item propItem) bool { return item.ID == p.Fault.Item })
		if site == p.Fault.Site && at >= 0 {
			items = cut(items, at)
		}
	}

	reach(propAtSource)
	for k, stage := range p.Stages {
		switch stage.Glue {
		case "Filter":
			items = slices.DeleteFunc(items, func(item propItem) bool { return !propKept(item) })
		case "Take":
			items = items[:min(len(items), propTaken)]
		}
		reach(k)
		for i, item := range items {
			items[i] = item.after(k)
		}
	}
	reach(len(p.Stages))
	return items
}

func propKeepAll(items []propItem, _ int) []propItem     { return items }
func propKeepBefore(items []propItem, at int) []propItem { return items[:at] }
func propKeepOthers(items []propItem, at int) []propItem { return slices.Delete(items, at, at+1) }
