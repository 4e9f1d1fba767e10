package claypoole_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"pgregory.net/rapid"

	cp "github.com/claypoole/claypoole"
)

// A pipelinePlan describes a pipeline, and one thing that happens to it.
//
// Forms with no error result cannot take a fallible source, so the stages
// begin with some plain ones and the rest are fallible.
type pipelinePlan struct {
	Items    int
	FromChan bool
	Pools    []poolPlan
	Stages   []stagePlan
	Plain    int    // how many stages are of a form with no error result
	Doseq    bool   // the last stage is a PDoseq, and so there is no reader
	Slice    string // the key in sliceForms of the only stage, which then counts as a PDoseq
	Tolerant bool   // the fallible stages continue on error
	Host     int    // the pool in a task of which it all runs, or unset
	Jitter   uint64
	Fault    faultPlan
}

const (
	maxItems  = 12
	maxStages = 4
	maxPools  = 3
)

// A poolPlan is a root, a serial pool or a subpool of the pool before it. There
// are no siblings, since a cycle of waits through those may deadlock.
type poolPlan struct {
	Kind string
	Size int
}

type stagePlan struct {
	Glue            string // what stands before it
	Wrapped         bool   // a user's wrappers stand there too, which a stop does not pass
	Pool            int
	Lazy, Unordered bool
	Buffer, Backlog int // or unset
	Priority        int
	Ranked          bool   // by PriorityBy
	Nest            string // the key in waitWays by which each task waits for more work, if it does
	NestPool        int

	Walk            bool   // it is a UPWalk, whose tasks add the second half of the items
	Keys, PerKey    int    // for LimitBy, or 0
	Budget          int64  // or 0
	OnError         string // "cure" deals with the fault's error, and "pass" returns it
	Blocks          string // "Sleep" or "Blocking", if its tasks give their slots back for a while
	States, Metered bool
}

// A faultPlan happens when item Item reaches Site.
type faultPlan struct {
	Kind       string
	Site, Item int
	Pool, Size int // for a stop, an abort, a pause or a resize
}

// A site is the number of a stage, or one of these, or the reader's, which
// follows the last stage.
const (
	atStart  = -2
	atSource = -1
)

type tracedItem struct{ ID, Trail int }

// after gives what a stage makes of an item.
func (item tracedItem) after(stage int) tracedItem {
	return tracedItem{item.ID, item.Trail*10 + stage + 1}
}

func passesFilter(item tracedItem) bool { return item.ID%3 != 1 }

func itemCost(item tracedItem) int64 { return int64(1 + item.ID%4) }

// anError stands in the serial loop's results where it gives an error.
var anError = tracedItem{ID: unset}

const itemsTaken = 3

var sliceFormNames = slices.Sorted(maps.Keys(sliceForms))

// drawPlan draws the dimensions from rapid, which can shrink them, and the
// details from dice.
func drawPlan(t *rapid.T) *pipelinePlan {
	p := &pipelinePlan{
		Items:  rapid.IntRange(0, maxItems).Draw(t, "items"),
		Pools:  make([]poolPlan, rapid.IntRange(1, maxPools).Draw(t, "pools")),
		Stages: make([]stagePlan, rapid.IntRange(1, maxStages).Draw(t, "stages")),
		Host:   unset,
	}
	d := dice{rand.New(rand.NewPCG(
		rapid.Uint64().Draw(t, "dice"), rapid.Uint64Min(1<<32).Draw(t, "more dice"),
	))}

	p.FromChan, p.Doseq, p.Tolerant = d.oneIn(4), d.oneIn(4), d.oneIn(4)
	p.Plain, p.Jitter = d.IntN(len(p.Stages)+1), d.Uint64()
	if d.oneIn(4) {
		p.Host = d.IntN(len(p.Pools))
	}
	for i := range p.Pools {
		p.Pools[i] = poolPlan{"subpool", oneOf(d, 1, 1, 2, 2, 3, 5, cp.Unlimited)}
		if i == 0 || d.oneIn(2) {
			p.Pools[i].Kind = oneOf(d, "root", "root", "root", "root", "root", "serial")
		}
	}
	if len(p.Stages) == 1 && d.oneIn(3) {
		p.Slice, p.Doseq, p.Plain = oneOf(d, sliceFormNames...), true, 0
		if plainSliceForms[p.Slice] != nil {
			p.Plain = 1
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

func (p *pipelinePlan) drawStage(d dice, k int) stagePlan {
	s := stagePlan{
		Pool: d.IntN(len(p.Pools)), Lazy: d.oneIn(3), Unordered: d.oneIn(3), Ranked: d.oneIn(8),
		Buffer:   oneOf(d, unset, unset, 0, 1, 2, 5),
		Backlog:  oneOf(d, unset, unset, 0, 1, cp.Unlimited),
		Priority: oneOf(d, 0, 0, 0, 0, 1, -1),
		Glue: oneOf(d, "", "", "", "", "", "", "Filter", "Batch", "timed Batch", "BatchBy", "timed BatchBy",
			"Merge", "Take", "Zip", "Zip second"),
	}
	p.drawShaping(d, k, &s)
	if p.isDoseq(k) || s.Walk {
		s.Lazy, s.Unordered = false, true
	}
	if s.Lazy {
		s.Backlog = unset
	}
	if !s.Lazy && s.Buffer == 0 {
		s.Buffer = 1
	}

	// Zip cannot pass an error on, and what Take keeps depends on order.
	if p.fallibleAt(k-1) && strings.HasPrefix(s.Glue, "Zip") || s.Glue == "Take" && !p.orderedBefore(k) || s.Walk || p.Slice != "" {
		s.Glue = ""
	}

	// It takes a wrapper to make single items of Zip's pairs.
	s.Wrapped = d.oneIn(2) || strings.HasPrefix(s.Glue, "Zip")

	if d.oneIn(8) {
		s.Nest, s.NestPool = oneOf(d, wayNames...), d.IntN(len(p.Pools))
		if p.rootOf(s.NestPool) != p.rootOf(s.Pool) {
			s.NestPool = s.Pool
		}
	}
	return s
}

func (p *pipelinePlan) drawShaping(d dice, k int, s *stagePlan) {
	s.Blocks, s.States = oneOf(d, "", "", "", "", "Sleep", "Blocking"), d.oneIn(6)
	if p.fallibleAt(k) {
		s.OnError = oneOf(d, "", "", "cure", "pass")
	}
	if p.Slice != "" {
		return
	}
	s.Walk, s.Metered = k == 0 && p.fallibleAt(k) && !p.isDoseq(k) && d.oneIn(4), d.oneIn(4)
	if d.oneIn(4) {
		s.Keys, s.PerKey = oneOf(d, 1, 2, 3), oneOf(d, 1, 1, 2)
	}
	if d.oneIn(4) {
		s.Budget = oneOf[int64](d, 1, 3, 6, 12)
	}
}

func (p *pipelinePlan) drawFault(d dice) faultPlan {
	return faultPlan{
		Kind: oneOf(d, "error", "error", "error", "error", "panic", "Goexit", "cancel", "stop", "abort", "resize", "pause",
			"break", "break", "break"),
		Site: atStart + d.IntN(len(p.Stages)+3),
		Item: d.IntN(max(p.Items, 1)),
		Pool: d.IntN(len(p.Pools)),
		Size: oneOf(d, 1, 2, 6),
	}
}

func (p *pipelinePlan) allows(f faultPlan) bool {
	atReader := f.Site == len(p.Stages)
	inPipeline := f.Site != atStart && !atReader
	if atReader && p.Doseq {
		return false
	}
	if p.Slice != "" && (f.Site == atSource || f.Kind == "Goexit") { // Goexit may end the caller too.
		return false
	}
	switch f.Kind {
	case "error":
		return inPipeline && p.fallibleAt(f.Site)
	case "panic":
		return f.Site != atStart
	case "Goexit":
		return inPipeline && !slices.ContainsFunc(p.Pools, func(pool poolPlan) bool { return pool.Kind == "serial" })
	case "break":
		return atReader
	}
	return true
}

// fallibleAt reports whether a stage, or the source, can give errors. The
// source can if the first stage can.
func (p *pipelinePlan) fallibleAt(site int) bool { return max(site, 0) >= p.Plain }

func (p *pipelinePlan) isDoseq(k int) bool { return p.Doseq && k == len(p.Stages)-1 }

// seeds is how many items come from the source. In a walk, item i adds item i + seeds.
func (p *pipelinePlan) seeds() int {
	if p.Stages[0].Walk {
		return (p.Items + 1) / 2
	}
	return p.Items
}

// cured reports whether OnError deals with the fault.
func (p *pipelinePlan) cured() bool {
	return p.Fault.Kind == "error" && p.Fault.Site >= 0 && p.Stages[p.Fault.Site].OnError == "cure"
}

func (p *pipelinePlan) isSerial(pool int) bool { return p.Pools[p.rootOf(pool)].Kind == "serial" }

// within reports whether sub is the pool or one of its subpools.
func (p *pipelinePlan) within(pool, sub int) bool { return sub >= pool && p.rootOf(sub) <= pool }

func (p *pipelinePlan) orderedBefore(k int) bool {
	return !slices.ContainsFunc(p.Stages[:k], func(s stagePlan) bool { return s.Unordered })
}

func (p *pipelinePlan) rootOf(pool int) int {
	for p.Pools[pool].Kind == "subpool" {
		pool--
	}
	return pool
}

// serial gives the results of the plain loops that the pipeline stands for.
// Where the faulty item reaches its site, cut says which items go on.
func (p *pipelinePlan) serial(cut func(items []tracedItem, at int) []tracedItem) []tracedItem {
	items := make([]tracedItem, p.seeds())
	for id := range items {
		items[id].ID = id
	}
	reach := func(site int) {
		at := slices.IndexFunc(items, func(item tracedItem) bool { return item.ID == p.Fault.Item })
		if site == p.Fault.Site && at >= 0 {
			items = cut(items, at)
		}
	}

	reach(atSource)
	for _, seed := range items {
		if added := seed.ID + p.seeds(); seed != anError && added < p.Items {
			items = append(items, tracedItem{ID: added})
		}
	}
	for k, stage := range p.Stages {
		switch stage.Glue {
		case "Filter":
			items = slices.DeleteFunc(items, func(item tracedItem) bool { return !passesFilter(item) })
		case "Take":
			items = items[:min(len(items), itemsTaken)]
		}
		reach(k)
		for i, item := range items {
			if item != anError {
				items[i] = item.after(k)
			}
		}
	}
	reach(len(p.Stages))
	return items
}

func cutNothing(items []tracedItem, _ int) []tracedItem    { return items }
func cutFromFault(items []tracedItem, at int) []tracedItem { return items[:at] }
func cutToError(items []tracedItem, at int) []tracedItem   { return append(items[:at], anError) }
func swapForError(items []tracedItem, at int) []tracedItem {
	return slices.Replace(items, at, at+1, anError)
}
func cutFaultOnly(items []tracedItem, at int) []tracedItem { return slices.Delete(items, at, at+1) }
