package stage

import (
	"context"

	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/fault"
	"github.com/claypoole/claypoole/internal/headroom"
	"github.com/claypoole/claypoole/internal/meter"
	"github.com/claypoole/claypoole/internal/option"
	"github.com/claypoole/claypoole/internal/slots"
)

// A Form is how a stage gives its results.
type Form uint8

// A stage of Effects has none.
const (
	Ordered Form = iota
	Unordered
	Effects
)

// A Call holds the arguments of a map or of PDoseq.
type Call[T, R any] struct {
	Form     Form
	Pairs    bool // T is a chain.Pair
	lazy     bool // set from the options
	Context  context.Context
	Pool     *slots.Pool
	Priority int
	Source   chain.Seq[T]

	// One of these is set.
	Plain    func(T) R
	Fallible func(context.Context, T) (R, error)

	walk *walk[T] // set by Walk
}

const byDefault = -1

// A plan is a call with its options, checked. It does not change, and a lazy map starts a
// stage from it for each loop.
type plan[T, R any] struct {
	Call[T, R]
	givenBuffer, givenBacklog int64 // or byDefault
	sourceWait                chain.WaitLimit

	policy    option.Policy[T]
	onSkip    func(T)
	onDiscard func(R)
	priority  func(T) int
	newKeys   KeysMaker[T]
	cost      func(T) int64
	costLimit int64
	meter     *meter.Meter
}

func (p *plan[T, R]) init(c *Call[T, R], o *option.Set) {
	fault.NotNil("ctx (the context)", c.Context == nil)
	fault.NotNil("the function (f or body)", c.Plain == nil && c.Fallible == nil)
	p.Call, p.lazy, p.sourceWait = *c, o.Lazy, chain.WaitLimitOf(o, nil)
	p.givenBuffer, p.givenBacklog = byDefault, byDefault
	if o.Given != 0 {
		p.check(o)
		p.apply(o)
	}
}

func (p *plan[T, R]) check(o *option.Set) {
	if p.lazy {
		o.Refuse(option.WithBacklog, "a lazy map has no backlog")
	} else if o.Buffer == 0 {
		o.Refuse(option.WithBuffer, "the buffer is 0, and must be at least 1 outside package lazy")
	}
	if p.Fallible == nil {
		o.Refuse(option.ContinueOnError|option.OnError, "this form has no errors; use its Err form")
	}
	if p.Form == Effects {
		o.Refuse(option.OnDiscard, "this form has no results")
	}
	if p.Pairs {
		o.Refuse(option.PriorityBy, "the items of this form are pairs; use PriorityBy2")
		o.Refuse(option.OnSkip|option.LimitBy|option.WithBudget, "the items of this form are pairs")
	} else {
		o.Refuse(option.PriorityBy2, "the items of this form are not pairs; use PriorityBy")
	}
}

func (p *plan[T, R]) apply(o *option.Set) {
	if o.Has(option.WithBuffer) {
		p.givenBuffer = headroom.Count(o.Buffer)
	}
	if o.Has(option.WithBacklog) {
		p.givenBacklog = headroom.Count(o.Backlog)
	}
	p.policy = option.PolicyOf[T](o)
	p.onSkip = option.Func[func(T)](option.OnSkip, o.OnSkip)
	p.onDiscard = option.Func[func(R)](option.OnDiscard, o.OnDiscard)
	p.priority = option.Func[func(T) int](o.Given&(option.PriorityBy|option.PriorityBy2), o.Priority)
	p.newKeys = option.Func[KeysMaker[T]](option.LimitBy, o.Keys)
	if cost := option.Func[func(T) int64](option.WithBudget, o.Cost); !p.Pool.Serial() {
		p.cost, p.costLimit = cost, o.Budget
	}
	p.meter = o.Meter
	if p.meter != nil && !p.meter.Claim() {
		fault.Misuse("WithMeter: the meter already belongs to another stage")
	}
}
