package claypoole_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// goDoc runs go doc in the module's root.
func goDoc(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.Command("go", append([]string{"doc"}, args...)...)
	command.Dir = ".."
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestGoDocNamesNoInternalPackage(t *testing.T) {
	entries, err := os.ReadDir("../internal")
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, regexp.QuoteMeta(entry.Name()))
	}
	mention := regexp.MustCompile(`.*(\binternal/|\b(` + strings.Join(names, "|") + `)\.[A-Z]).*`)

	for name, dir := range map[string]string{"claypoole": ".", "iter": "./iter", "lazy": "./lazy"} {
		t.Run(name, func(t *testing.T) {
			text := goDoc(t, "-all", dir)
			assert.Contains(t, text, "package "+name)
			assert.Empty(t, mention.FindAllString(text, -1))
		})
	}
}

// It would not find them if PanicError were an alias of an internal type.
func TestGoDocFindsTheFieldsOfPanicError(t *testing.T) {
	assert.Regexp(t, `Value\s+any`, goDoc(t, ".", "PanicError.Value"))
}
