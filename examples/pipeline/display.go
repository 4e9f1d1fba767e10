package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/mattn/go-isatty"

	cp "github.com/claypoole/claypoole"
)

type stage struct {
	name  string
	meter *cp.Meter
}

// display shows a line for each stage until stop is called, and then names the
// bottleneck. On a terminal the lines are redrawn in place.
func display(stages []stage) (stop func()) {
	period, erase, rewind := time.Second, "", ""
	if isatty.IsTerminal(os.Stderr.Fd()) {
		period, erase, rewind = time.Second/10, "\r\x1b[J", fmt.Sprintf("\x1b[%dA", len(stages))
		log.SetPrefix(erase + log.Prefix())
	}
	lines := func() (text string) {
		for _, s := range stages {
			r := s.meter.Read()
			text += fmt.Sprintf("%s %5d done %3d failed %3d running %4d waiting, held back by %s\n",
				s.name, r.Succeeded, r.Failed, r.Running, r.Waiting, r.Bottleneck())
		}
		return text
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(period):
				fmt.Fprint(os.Stderr, erase, lines(), rewind)
			case <-stopped:
				return
			}
		}
	}()
	return func() {
		stopped <- struct{}{}
		fmt.Fprintf(os.Stderr, "%s%sthe bottleneck is %s\n", erase, lines(), bottleneck(stages))
	}
}

// bottleneck names the last stage that did not mostly wait for the one before it.
func bottleneck(stages []stage) string {
	name := stages[0].name
	for _, s := range stages {
		if s.meter.Read().Bottleneck() != "source" {
			name = s.name
		}
	}
	return name
}
