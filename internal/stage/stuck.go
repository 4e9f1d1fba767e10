package stage

import (
	"slices"
	"time"
)

// startClock gives the source its time to return from the pull that it is in.
func (d *driver) startClock() {
	d.stopClock()
	if d.told || d.gone || d.stage.sourceWait < 0 || d.pool.Serial() {
		return
	}
	var clock *time.Timer
	clock = time.AfterFunc(d.stage.sourceWait, func() {
		d.giveUp(func() bool { return d.clock == clock })
	})
	d.clock = clock
}

func (d *driver) stopClock() {
	if d.clock != nil {
		d.clock.Stop()
		d.clock = nil
	}
}

// giveUp ends the wait for a stuck source, if its clock is still current once the
// stages before it are quiet. It takes the lock.
func (d *driver) giveUp(current func() bool) {
	upstreams, inside := d.outwaitUpstreams()
	d.pool.Lock()
	defer d.pool.Unlock()
	switch {
	case !current():
	case inside || !slices.Equal(upstreams, d.upstreams):
		d.startClock()
	default:
		d.gone = true
		d.stage.sourceEnded(nil)
	}
}

// outwaitUpstreams calls outwait on each loop that the driver is in. It takes the lock.
func (d *driver) outwaitUpstreams() (upstreams []upstream, inside bool) {
	d.pool.Lock()
	upstreams = slices.Clone(d.upstreams)
	d.pool.Unlock()
	for _, u := range upstreams {
		inside = u.outwait() || inside
	}
	return upstreams, inside
}
