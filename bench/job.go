package main

import "fmt"

// wholeJob sets PMap beside every way that the peers have to do a load in order: as a
// stream of items, as a stream of batches, and as a slice read beforehand. This library
// is timed in the other two ways as well.
func wholeJob[T, R any](l load[T, R], size, n, batch int) race {
	r := l.orderedRace(size, n)
	batches, slice := batched(l, batch).orderedRace(size, n), l.collected().race(size, n)
	r.long = true
	r.also = []contender{{fmt.Sprint("batches of ", batch), batches.ours}, {"PMapSlice", slice.ours}}
	r.peers = append(r.peers, slice.peers...)
	for _, peer := range batches.peers {
		r.peers = append(r.peers, contender{"batches, " + peer.name, peer.run})
	}
	return r
}
