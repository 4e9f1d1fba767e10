// Package iter has the sources and glue for chains of maps that the standard
// library lacks. Basic use never needs it. Its name is the standard package's, so
// a file that uses both imports it under another, such as cpiter.
//
// Everything here is lazy, keeps order, and can be ranged over as often as its
// input can. The stop of a stage reaches through it to the stages and channels
// behind. The Err forms take and give sequences that can fail, and pass each error
// on in its place. A nil argument panics at the call.
package iter
