package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRowNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range slices.Concat(sets["all"](), coreRows(2)) {
		assert.False(t, seen[r.name], r.name)
		seen[r.name] = true
	}
}

func TestEveryContenderGivesTheRightResult(t *testing.T) {
	for _, f := range publicFunctions() {
		t.Run(f.name, func(t *testing.T) {
			for _, n := range []int{10, 2 * farAhead} {
				_, _, err := f.build(n).measure(settings{rounds: 1})
				require.NoError(t, err)
			}
		})
	}
}

func TestAWrongResultEndsTheRun(t *testing.T) {
	wrong := timed("a row", func() race {
		return race{n: 1, want: same, ours: same, peers: []contender{{"a peer", trivial}}}
	})
	err := printTable(new(strings.Builder), []row{wrong}, settings{rounds: 1})
	assert.EqualError(t, err, "a row: a peer gave the checksum 3, and a plain loop 1")
}

func TestTheVerdictIsAgainstTheFastestPeer(t *testing.T) {
	ours := result{wall: 100, cpu: 200}
	peers := []result{{name: "frugal", wall: 500, cpu: 300}, {name: "quick", wall: 200, cpu: 800}}

	wall := compare("", ours, peers, wallOf, 2)
	assert.Equal(t, []string{"quick", "2.00×", "met"}, []string{wall.peer, wall.ratio, wall.verdict()})
	cpu := compare("", ours, peers, cpuOf, 2)
	assert.Equal(t, []string{"frugal", "1.50×", "missed"}, []string{cpu.peer, cpu.ratio, cpu.verdict()})
	assert.Empty(t, compare("", ours, nil, wallOf, 2).verdict())
}
