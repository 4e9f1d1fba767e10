package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// realRows do work that programs really do, each in order.
func realRows() []row {
	return []row{hashRow(), jsonRow(), httpRow()}
}

func firstOf[T any](items []T) func(int) iter.Seq[T] {
	return func(n int) iter.Seq[T] { return slices.Values(items[:n]) }
}

func crc(b []byte) int { return int(crc32.ChecksumIEEE(b) >> 1) }

func hashRow() row {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	var files []string
	check(filepath.WalkDir(must(filepath.EvalSymlinks(filepath.Join(root, "src"))), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	}))
	l := load[string, [sha256.Size]byte]{
		source: firstOf(files),
		task:   func(path string) [sha256.Size]byte { return sha256.Sum256(must(os.ReadFile(path))) },
		digest: func(sum [sha256.Size]byte) int { return int(sum[0]) },
	}
	return l.pmapRow("SHA-256 of a file of Go's source, a slot a core", runtime.GOMAXPROCS(0), len(files), 0)
}

func jsonRow() row {
	type event struct {
		ID    int      `json:"id"`
		Path  string   `json:"path"`
		Tags  []string `json:"tags"`
		Bytes float64  `json:"bytes"`
	}
	const n = 50_000
	lines := slices.Collect(generate(func(i int) []byte {
		return must(json.Marshal(event{i, fmt.Sprint("/items/", i), slices.Repeat([]string{"tag"}, i%9), float64(i) / 3}))
	})(n))
	l := load[[]byte, []byte]{
		source: firstOf(lines),
		task: func(line []byte) []byte {
			var e event
			check(json.Unmarshal(line, &e))
			return must(json.Marshal(e))
		},
		digest: crc,
	}
	return l.pmapRow("A JSON line decoded and encoded, pool 8", 8, n, 0)
}

func httpRow() row {
	const size = 32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency(must(strconv.Atoi(r.URL.RawQuery)), 2*time.Millisecond))
		fmt.Fprintln(w, "page", r.URL.RawQuery)
	}))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: size}}
	l := load[string, []byte]{
		source: generate(func(i int) string { return fmt.Sprint(server.URL, "?", i) }),
		task: func(url string) []byte {
			resp, err := client.Get(url)
			check(err)
			defer resp.Body.Close()
			return must(io.ReadAll(resp.Body))
		},
		digest: crc,
	}
	return l.pmapRow("A loopback HTTP request, log-normal latency, pool 32", size, 2000, 0)
}
