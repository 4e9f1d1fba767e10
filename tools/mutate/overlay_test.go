package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRewriteNestsMutantsAndKeepsEachLine(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "p.go")
	require.NoError(t, os.WriteFile(file, []byte(`package p
func f(a int, b bool) {
	c := a
	if a <= 1 && b {
		c++
	}
	panic(c)
}
`), 0o600))
	mutants, err := findMutants(dir)
	require.NoError(t, err)
	var numbers []int
	for n := range mutants {
		numbers = append(numbers, n)
	}
	source, err := rewrite(file, mutants, numbers)
	require.NoError(t, err)

	assert.Equal(t, `package p; import "`+switchPackage+`"
func f(a int, b bool) {
	c := a
	if Negate(0, Force(1, true, Force(2, false, Force(3, true, AtMost(5, a ,  1)) && Force(4, true, b)))) {
		if Keep(6) { c++ }
	}
	panic(c)
}
`, strings.ReplaceAll(string(source), "mutation.", ""))
}
