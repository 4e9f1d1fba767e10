package iter

import (
	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/internal/option"
)

// glueOptions are those of glue that may pull ahead of its reader.
type glueOptions[T any] struct {
	option.Set
	onSkip func(T)
}

func gather[T any](opts []cp.Option) *glueOptions[T] {
	o := &glueOptions[T]{Set: option.Gather(opts)}
	o.Refuse(^(option.OnSkip | option.WithSourceWait), "this function takes only OnSkip and WithSourceWait")
	o.onSkip = option.Func[func(T)](option.OnSkip, o.OnSkip)
	return o
}

// skipper returns where an item goes that cannot be passed on: to the glue's own OnSkip, or
// else to the reading stage's, which may be nil.
func (o *glueOptions[T]) skipper(stages func(T)) func(T) {
	if o.onSkip != nil {
		return o.onSkip
	}
	return stages
}
