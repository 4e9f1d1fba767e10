package stage

import (
	"github.com/claypoole/claypoole/internal/chain"
	"github.com/claypoole/claypoole/internal/wake"
)

// runSerially is a stage on a serial pool: a plain loop that takes the steps of the driver
// and of a worker in turn. After each item it calls then, if that is set.
func (s *stage[T, R]) runSerially(then *loopBody) {
	s.attend()
	defer func() {
		s.lock()
		s.sweepHere()
		s.unlock()
	}()
	if then == nil {
		then = &loopBody{run: func() bool { return true }}
	}
	s.frame.Body = func() {
		returned := false
		defer func() {
			s.Source = chain.Seq[T]{}
			if returned || then.running {
				s.sourceEnded(nil)
			} else {
				s.Pool.Catch(recover(), s.sourceEnded)
			}
		}()
		s.Source.Run(&s.sourceStop, func(v T, err error) bool {
			s.frame.Stop = nil
			defer func() { s.frame.Stop = &s.sourceStop }()
			s.admit(v, err)
			s.unlock()
			s.Serve(nil)
			return !s.sourceStop.Fired() && then.run()
		}, s.skipPulled)
		returned = true
	}
	s.frame.Run()
}

// A loopBody is the user's loop over a lazy serial map, which runs within the source's yield.
type loopBody struct {
	run     func() bool
	running bool
}

// runSerialLazily adds the steps of the reader to the loop.
func (s *stage[T, R]) runSerialLazily(loopStop *chain.Stop, yield func(R, error) bool) {
	here := chain.Here()
	s.init(here, loopStop)
	r := s.read(here, loopStop)
	wanted := true

	var body loopBody
	body.run = func() bool {
		body.running, s.frame.Stop, s.frame.By = true, here.Stop, here.By
		if v, status, err := r.Next(wake.Closed); status == chain.Item {
			wanted = yield(v, err)
		}
		body.running, s.frame.By = false, &s.agent
		return wanted && !r.ended
	}
	chain.Use(r, func() {
		s.runSerially(&body)
		s.attend()
		for wanted {
			v, status, err := r.Next(nil)
			wanted = status == chain.Item && yield(v, err)
		}
	})
}
