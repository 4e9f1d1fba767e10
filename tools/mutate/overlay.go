package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
)

const switchPackage = "github.com/claypoole/claypoole/tools/mutate/mutation"

// writeOverlay writes into dir the files that hold the mutants, each numbered by its
// index, and gives the path for the go command's -overlay.
func writeOverlay(dir string, mutants []mutant) (string, error) {
	numbers := map[string][]int{}
	for i, m := range mutants {
		numbers[m.file] = append(numbers[m.file], i)
	}
	replace := map[string]string{}
	for file := range numbers {
		source, err := rewrite(file, mutants, numbers[file])
		if err != nil {
			return "", err
		}
		replace[file] = filepath.Join(dir, fmt.Sprintf("%d.go", len(replace)))
		if err := os.WriteFile(replace[file], source, 0o600); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// rewrite gives file with the numbered mutants in it. Every line keeps its number.
func rewrite(file string, mutants []mutant, numbers []int) ([]byte, error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	positions := token.NewFileSet()
	head, err := parser.ParseFile(positions, file, source, parser.PackageClauseOnly)
	if err != nil {
		return nil, err
	}
	inserts := map[int]string{positions.Position(head.Name.End()).Offset: fmt.Sprintf("; import %q", switchPackage)}

	// Of two pieces that begin or end together, the longer goes outside.
	slices.SortStableFunc(numbers, func(a, b int) int {
		return cmp.Compare(mutants[b].end-mutants[b].start, mutants[a].end-mutants[a].start)
	})
	for _, n := range numbers {
		m := mutants[n]
		inserts[m.start] += fmt.Sprintf(m.before, n)
		inserts[m.end] = m.after + inserts[m.end]
		if at := m.comparison; at != 0 {
			source[at] = ','
			if source[at+1] == '=' {
				source[at+1] = ' '
			}
		}
	}
	var out bytes.Buffer
	for i, b := range source {
		out.WriteString(inserts[i])
		out.WriteByte(b)
	}
	return out.Bytes(), nil
}
