// Package iter has the sources and glue for chains of maps that the standard
// library lacks. Basic use never needs it. Its name is the standard package's, so
// a file that uses both imports it under another, such as cpiter.
//
// Everything here is lazy, and can be ranged over as often as its input can. All but
// [Merge] keeps order. The Err forms take and give sequences that can fail, and pass each
// error on in its place. A nil argument panics at the call.
//
// When a stage stops, the stop travels at once through this package's glue, to the stages
// and channels behind it. It cannot travel through an iterator of your own, which hears of
// it only when it next yields. So build sources with [Generate], and wrappers with [Map],
// [Filter] and the like.
package iter
