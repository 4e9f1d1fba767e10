// Package proctest runs an example as a real process, so that its tests can
// send it signals and see its exit status. The process is the test binary
// itself: nothing is compiled twice, and the race detector covers it.
package proctest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	childEnv = "PROCTEST_CHILD"
	patience = 45 * time.Second // only a failing test waits this long
)

// Main is the body of TestMain. It runs program in a process made by [New],
// and the tests in any other.
func Main(m *testing.M, program func()) {
	if os.Getenv(childEnv) == "" {
		os.Exit(m.Run())
	}
	program()
	os.Exit(0)
}

// A Process is one run of the program. It is killed when its test ends.
type Process struct {
	Cmd            *exec.Cmd // may be adjusted before Start
	Stdout, Stderr Output

	t      *testing.T
	kill   context.CancelFunc
	exited chan struct{}
}

// New prepares a run of the program with the given arguments.
func New(t *testing.T, args ...string) *Process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)

	p := &Process{Cmd: exec.CommandContext(ctx, self, args...), t: t, kill: cancel, exited: make(chan struct{})}
	p.Stdout.grew, p.Stderr.grew = make(chan struct{}, 1), make(chan struct{}, 1)
	p.Cmd.Stdout, p.Cmd.Stderr = &p.Stdout, &p.Stderr
	p.Cmd.Env = append(os.Environ(), childEnv+"=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.Cmd.WaitDelay = patience
	return p
}

// Start starts the process.
func (p *Process) Start() *Process {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.Cmd.Wait() // RequireExit reads the outcome from ProcessState
	}()
	p.t.Cleanup(func() {
		p.kill()
		<-p.exited
	})
	return p
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Process.Signal(sig))
}

// Await waits until the standard error of the process matches pattern, and
// returns the match.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for !re.MatchString(p.Stderr.String()) {
		select {
		case <-p.Stderr.grew:
		case <-p.exited:
			require.Regexp(p.t, re, p.Stderr.String(), "the process has exited")
		}
	}
	return re.FindString(p.Stderr.String())
}

// RequireExit waits for the process and fails the test unless it ended with
// the given status. A process that a signal killed has status -1.
func (p *Process) RequireExit(status int) *Process {
	p.t.Helper()
	<-p.exited
	require.Equal(p.t, status, p.Cmd.ProcessState.ExitCode(), "standard error:\n%s", &p.Stderr)
	return p
}

// BreakStdout connects the standard output to a pipe that has no reader.
func (p *Process) BreakStdout() *Process {
	p.t.Helper()
	r, w, err := os.Pipe()
	require.NoError(p.t, err)
	require.NoError(p.t, r.Close())
	p.t.Cleanup(func() { w.Close() })
	p.Cmd.Stdout = w
	return p
}

// Output is what a process has written to one stream so far.
type Output struct {
	grew chan struct{} // holds a token when there is text that Await has not seen

	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grew <- struct{}{}:
	default:
	}
	return o.text.Write(b)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
