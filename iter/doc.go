// Package iter has sources for parallel maps, and adapters to put between them. Basic
// use of the maps does not need it. It shares its name with a standard package, so a
// file that uses both imports this one under another name, such as cpiter.
//
// A sequence from this package does nothing until it is ranged over, and can be ranged
// over as often as its input can. Every adapter but [Merge] keeps the order of the items.
// Those whose names end in Err take and give sequences that can fail, and pass each error
// on in its place. A nil argument panics at the call.
//
// # How a stop travels
//
// When a parallel map stops early, the stop travels at once through this package's
// adapters to the maps and channels behind them. An iterator of your own is never
// interrupted. It learns of the stop in one of three ways:
//
//   - Its next call of yield returns false.
//   - If it was written with [Generate], its context ends at once.
//   - If it is ranging over an Err form that was made outside it, that loop gets the
//     cause of the stop at once.
//
// So write a source that can block with [Generate], and use [Map], [Filter] and the other
// adapters in place of wrappers of your own. Where none fits, range over [Until] inside
// Generate.
//
// If a map is cancelled or refused before it pulls its first item, your iterator is not
// called at all. Open what it needs inside it, so that nothing is left to close.
package iter
