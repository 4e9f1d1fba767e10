// Package docs_test builds and runs the Go code in the README and the manual.
package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/claypoole/claypoole"

// imports gives the path for each package name that a snippet may use.
var imports = map[string]string{
	"cp": module, "cpiter": module + "/iter", "lazy": module + "/lazy",
	"context": "context", "driver": "database/sql/driver", "errors": "errors", "fmt": "fmt", "fs": "io/fs",
	"fstest": "testing/fstest", "io": "io", "iter": "iter", "path": "path", "slices": "slices", "sql": "database/sql",
	"strconv": "strconv", "strings": "strings", "sync": "sync", "synctest": "testing/synctest", "testing": "testing",
	"time": "time", "url": "net/url",
}

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	anyCode = regexp.MustCompile("(?s)```.*?```|`.*?`")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)

	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	nestedModule = regexp.MustCompile(`^\.\./(bench|examples/[^/]+)`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	require.NoError(t, err)
	return append(paths, "../README.md")
}

// goCommand runs go on one file, from within this module.
func goCommand(t *testing.T, verb, name, source string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(source), 0o600))
	out, err := exec.Command("go", verb, path).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// A block that is a program must print the text block after it. The others are
// declarations, which testdata/snippets.txt puts to the test.
func TestCodeWorks(t *testing.T) {
	snippets, programs := read(t, "testdata/snippets.txt"), 0
	for _, page := range pages(t) {
		for _, block := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			if code, output := block[1], block[2]; strings.HasPrefix(code, "package main") {
				assert.Equal(t, output, goCommand(t, "run", "main.go", code), page)
				programs++
			} else {
				snippets += code
			}
		}
	}
	assert.Positive(t, programs)

	head := "package snippets\n"
	for name, path := range imports {
		if regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(snippets) {
			head += fmt.Sprintf("import %s %q\n", name, path)
		}
	}
	goCommand(t, "test", "snippets_test.go", head+snippets)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(anyCode.ReplaceAllString(read(t, page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if leftOutOfZip(target) {
				continue
			}
			if assert.True(t, exists(target), "%s links to %s", page, target) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "%s links to a heading of %s", page, target)
			}
		}
	}
}

// leftOutOfZip reports whether this is a module zip, and path is in a nested module. A zip
// has no bench directory, and has only the examples that belong to the root module.
func leftOutOfZip(path string) bool {
	dir := nestedModule.FindString(filepath.ToSlash(path))
	return dir != "" && !exists(dir) && !exists("../bench")
}

// anchors returns the names by which a link can refer to the headings of a page.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(read(t, page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
