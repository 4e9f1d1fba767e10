package claypoole_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	cp "github.com/claypoole/claypoole"
)

// A soakPlan describes one round. Its pools are a line of subpools, and then one
// that stands apart. A task waits only for work in its own line, and only the
// first line has hosts, so there is no cycle of waits.
type soakPlan struct {
	Pools    []soakPoolPlan
	Adopted  bool // the first pool is a subpool of one that outlives the round
	Queue    int  // or unset
	Meddling int  // how many times another goroutine looks at, resizes or pauses a pool
	Jobs     []soakJobPlan
	Seed     uint64
}

// A pool is resized, but never beyond Most.
type soakPoolPlan struct{ Size, Most int }

type soakJobPlan struct {
	Form     string // "pipeline", or a key of soakCalls, which has one stage and no source
	Items    int
	Host     int // the pool in a task of which it runs, or unset
	Source   string
	Plain    int  // how many stages, from the first, have no error result
	Doseq    bool // the last stage is a PDoseq
	Tolerant bool // the other stages continue on error
	Tail     string
	Take     int // how many turns of the loop the tail "Take" allows
	Rarity   int // at each site, about one item in so many has a quirk
	Quirks   []string
	Stages   []soakStagePlan
	Events   []soakEvent
}

type soakStagePlan struct {
	Glue                  string
	Pool, Priority        int
	Lazy, Unordered, Walk bool
	Buffer, Backlog       int // or unset
	Keys, PerKey          int // for LimitBy, or 0
	Budget                int64
	Ranked, Metered       bool
	Letters               bool // it has OnError
	Gauged                bool // every task counts against the pool's size, and not only the rare ones
}

// A soakEvent happens when an item reaches a site: soakSource, a stage, or the
// reader, which follows the last stage.
type soakEvent struct {
	Kind       string
	Site, Item int
	Pool       int
	Aside      bool // on a goroutine of its own
}

const soakSource = -1

func (p *soakPlan) String() string {
	round := *p
	round.Jobs = nil
	text := fmt.Sprintf("%+v", round)
	for i, job := range p.Jobs {
		stages := job.Stages
		job.Stages = nil
		text += fmt.Sprintf("\njob %d: %+v", i, job)
		for k, stage := range stages {
			text += fmt.Sprintf("\n\tstage %d: %+v", k, stage)
		}
	}
	return text
}

func (p *soakPlan) apart() int { return len(p.Pools) - 1 }

// spread gives a number from low to high, each order of magnitude as likely as another.
func (d dice) spread(low, high int) int {
	return int(float64(low) * math.Pow(float64(high)/float64(low), d.Float64()))
}

func drawSoakPlan(d dice) *soakPlan {
	p := &soakPlan{
		Pools:    make([]soakPoolPlan, oneOf(d, 2, 2, 3, 4)),
		Adopted:  d.oneIn(4),
		Queue:    oneOf(d, unset, unset, 0, 1, 16),
		Meddling: oneOf(d, 0, 0, 5, 50),
		Seed:     d.Uint64(),
	}
	for i := range p.Pools {
		size := oneOf(d, 1, 2, 2, 3, 4, 8, 8, 16, 64, cp.Unlimited)
		p.Pools[i] = soakPoolPlan{size, max(size, oneOf(d, 1, 1, 8))}
	}
	long := d.oneIn(5)
	for i := range oneOf(d, 1, 1, 2, 3) {
		p.Jobs = append(p.Jobs, p.drawJob(d, long && (i == 0 || d.oneIn(3))))
	}
	return p
}

func (p *soakPlan) drawJob(d dice, long bool) soakJobPlan {
	j := soakJobPlan{Form: "pipeline", Host: unset, Items: d.spread(1, 3000) - 1, Rarity: d.spread(4, 4000)}
	if d.oneIn(4) {
		j.Form = oneOf(d, soakCallNames...)
	}
	if long && !j.submits() {
		j.Items, j.Rarity = d.spread(longestJob/100, longestJob), d.spread(2000, 200_000)
	}
	if d.oneIn(5) && j.Form != "Go" {
		j.Host = d.IntN(p.apart())
	}
	for range 1 + d.IntN(3) {
		j.Quirks = append(j.Quirks, oneOf(d, "yield", "spin", "spin", "sleep", "Sleep", "nest", "nest", "fail", "fail", "States", "context"))
	}

	if j.Form == "pipeline" {
		p.drawPipeline(d, &j, long)
	} else {
		stage := soakStagePlan{Pool: d.IntN(len(p.Pools)), Priority: oneOf(d, 0, 0, 1, -1), Gauged: d.oneIn(4)}
		switch j.Form {
		case "PMapSlice", "PRange", "PReduce", "Go":
			j.Plain = 1
		case "PMapSliceErr", "PRangeErr":
			j.Tolerant, stage.Letters = d.oneIn(3), d.oneIn(3)
		case "futures":
			j.Tolerant = true
		}
		j.Stages = []soakStagePlan{stage}
	}

	if long && j.isCostly() {
		j.Items = min(j.Items, d.spread(longestJob/100, longestJob/10))
	}
	j.Rarity, j.Take = max(j.Rarity, j.Items/40), d.IntN(j.Items+2)

	// Events tend to come at nearly the same item, so that they race.
	near := d.IntN(max(j.Items, 1))
	for n := oneOf(d, 0, 0, 1, 1, 1, 2, 3); len(j.Events) < n && j.Items > 0; {
		e := soakEvent{
			Kind: oneOf(d, "error", "error", "panic", "Goexit", "break", "break", "cancel", "cancel",
				"stop", "abort", "end pool's context", "resize", "pause"),
			Site: soakSource + d.IntN(len(j.Stages)+2),
			Item: min(near+d.spread(1, 300)-1, j.Items-1),
			Pool: d.IntN(len(p.Pools)),
		}
		if e.Aside = !e.unwinds() && d.oneIn(2); j.allows(e) {
			j.Events = append(j.Events, e)
		}
	}
	return j
}

func (p *soakPlan) drawPipeline(d dice, j *soakJobPlan, long bool) {
	// What takes the stage's lock or a channel for each item is rarer in a long job.
	seldom := 3
	if long {
		seldom = 16
	}
	j.Stages = make([]soakStagePlan, oneOf(d, 1, 1, 1, 2, 2, 3, 4))
	if long && d.oneIn(2) {
		j.Stages = j.Stages[:1]
	}
	j.Plain, j.Doseq, j.Tolerant = d.IntN(len(j.Stages)+1), d.oneIn(4), d.oneIn(3)
	j.Source = oneOf(d, "loop", "loop", "Range", "Generate")
	if d.oneIn(seldom) {
		j.Source = oneOf(d, "FromChan", "Merge")
	}
	if j.Source == "Generate" && j.Plain > 0 {
		j.Source = "loop"
	}
	if !j.Doseq {
		j.Tail = oneOf(d, "", "", "", "", "", "Until", "Take")
	}

	for k := range j.Stages {
		s := soakStagePlan{
			Glue: oneOf(d, "", "", "", "", "", "", "wrapper", "Filter", "Batch", "BatchBy"),
			Pool: d.IntN(len(p.Pools)), Priority: oneOf(d, 0, 0, 0, 0, 1, -1),
			Lazy: d.oneIn(seldom + 1), Unordered: d.oneIn(3), Buffer: oneOf(d, unset, unset, 64, 1000), Backlog: unset,
			Ranked: d.oneIn(3 * seldom), Metered: d.oneIn(3), Gauged: d.oneIn(seldom),
			Letters: j.fallibleAt(k) && d.oneIn(3),
			Walk:    k == 0 && j.fallibleAt(k) && d.oneIn(2*seldom),
		}
		if d.oneIn(2 * seldom) {
			s.Glue = "timed Batch"
		}
		if d.oneIn(seldom) {
			s.Buffer = oneOf(d, 0, 1, 2, 7)
		}
		if d.oneIn(3) {
			s.Backlog = oneOf(d, 100, 5000, cp.Unlimited)
		} else if d.oneIn(seldom) {
			s.Backlog = oneOf(d, 0, 1, 7)
		}
		if d.oneIn(seldom) {
			s.Keys, s.PerKey = oneOf(d, 1, 3, 17, 1000), oneOf(d, 1, 1, 2, 3)
		}
		if d.oneIn(seldom) {
			s.Budget = oneOf[int64](d, 20, 500, 500, 10_000)
		}
		if s.Walk = s.Walk && !j.isDoseq(k); s.Walk || j.isDoseq(k) {
			s.Lazy, s.Unordered = false, true
		}
		if s.Lazy {
			s.Backlog = unset
		} else if s.Buffer == 0 {
			s.Buffer = 1
		}
		j.Stages[k] = s
	}
}

// isCostly reports whether the job hands its items from one goroutine to another a few at a time.
func (j *soakJobPlan) isCostly() bool {
	small := func(n int) bool { return n != unset && n < 8 }
	return j.Source == "Merge" || j.Source == "FromChan" || slices.ContainsFunc(j.Stages, func(s soakStagePlan) bool {
		return s.Lazy || s.Walk || s.Ranked || s.Keys > 0 || s.Glue == "timed Batch" || small(s.Buffer) || small(s.Backlog)
	})
}

// unwinds reports whether the event takes effect by the way that its site returns.
func (e soakEvent) unwinds() bool {
	return e.Kind == "error" || e.Kind == "panic" || e.Kind == "Goexit" || e.Kind == "break"
}

func (j *soakJobPlan) allows(e soakEvent) bool {
	atReader := e.Site == len(j.Stages)
	if j.Form != "pipeline" && e.Site != 0 || atReader && j.Doseq || e.Site == soakSource && j.Source == "FromChan" {
		return false
	}
	switch e.Kind {
	case "error":
		if e.Site == soakSource && (j.Source == "Range" || j.Source == "Generate" && j.Tolerant) {
			return false // The first cannot fail, and the second cannot go on.
		}
		return !atReader && j.fallibleAt(e.Site)
	case "Goexit":
		return !atReader && j.Host == unset // It could end the host, which would be a second panic.
	case "break":
		return atReader
	}
	return true
}

func (j *soakJobPlan) fallibleAt(site int) bool { return max(site, 0) >= j.Plain }

func (j *soakJobPlan) isDoseq(k int) bool { return j.Doseq && k == len(j.Stages)-1 }

// submits reports whether the job hands its tasks to the pool one by one.
func (j *soakJobPlan) submits() bool { return j.Form != "pipeline" && !strings.HasPrefix(j.Form, "P") }

// lanes is the number of sequences that the source merges. Item i is in lane i % lanes.
func (j *soakJobPlan) lanes() int {
	if j.Source == "Merge" {
		return 3
	}
	return 1
}

// orderedAt reports whether the items of each lane come to a site in their order.
func (j *soakJobPlan) orderedAt(site int) bool {
	return !j.Stages[0].Walk && !slices.ContainsFunc(j.Stages[:site], func(s soakStagePlan) bool { return s.Unordered })
}
