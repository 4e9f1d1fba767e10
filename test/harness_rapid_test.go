package claypoole_test

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// checkProperty is rapid.Check with a fixed seed and its own number of cases.
// Rapid's flags and environment variables override both; -rapid.seed=0 picks
// a random seed. Rapid ends early, and passes, when the test's deadline is near,
// so a long run needs -timeout 0:
//
//	go test ./test -run Property -v -timeout 0 -rapid.checks 1000000 -rapid.seed 2
func checkProperty(t *testing.T, checks int, property func(*rapid.T)) {
	setRapidDefault(t, "seed", "1")
	setRapidDefault(t, "checks", strconv.Itoa(checks))
	setRapidDefault(t, "nofailfile", "true")
	rapid.Check(t, property)
}

// setRapidDefault sets one of rapid's flags for this test, unless the user has.
func setRapidDefault(t *testing.T, name, value string) {
	setting := flag.Lookup("rapid." + name)
	_, chosen := os.LookupEnv("RAPID_" + strings.ToUpper(name))
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f == setting })
	if chosen {
		return
	}
	previous := setting.Value.String()
	require.NoError(t, setting.Value.Set(value))
	t.Cleanup(func() { require.NoError(t, setting.Value.Set(previous)) })
}
