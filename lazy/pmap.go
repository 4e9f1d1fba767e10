package lazy

import (
	"context"
	"iter"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/internal/option"
)

// PMap is the lazy [cp.PMap]: it gives f of each item, in the order of seq.
func PMap[T, R any](p *cp.Pool, f func(T) R, seq iter.Seq[T], opts ...cp.Option) iter.Seq[R] {
	return cp.PMap(p, f, seq, lazily(opts)...)
}

// UPMap is the lazy [cp.UPMap]: it gives the results as they finish.
func UPMap[T, R any](p *cp.Pool, f func(T) R, seq iter.Seq[T], opts ...cp.Option) iter.Seq[R] {
	return cp.UPMap(p, f, seq, lazily(opts)...)
}

// PMapErr is the lazy [cp.PMapErr]: [PMap] for work that can fail or be cancelled.
func PMapErr[T, R any, S cp.Source[T]](ctx context.Context, p *cp.Pool,
	f func(context.Context, T) (R, error), src S, opts ...cp.Option,
) iter.Seq2[R, error] {
	return cp.PMapErr(ctx, p, f, src, lazily(opts)...)
}

// UPMapErr is the lazy [cp.UPMapErr]: [UPMap] for work that can fail or be cancelled.
func UPMapErr[T, R any, S cp.Source[T]](ctx context.Context, p *cp.Pool,
	f func(context.Context, T) (R, error), src S, opts ...cp.Option,
) iter.Seq2[R, error] {
	return cp.UPMapErr(ctx, p, f, src, lazily(opts)...)
}

// lazily adds the one option in which these maps differ from the eager ones.
func lazily(opts []cp.Option) []cp.Option { return append([]cp.Option{option.Lazy}, opts...) }
