package main

import (
	"context"
	"io"
	"iter"
	"os"
	"strings"

	cpiter "github.com/claypoole/claypoole/iter"
)

// A file is something to hash, or an error to report in its place.
type file struct {
	path   string
	stream bool // a pipe or a device
	err    error
}

func (f file) open() (io.ReadCloser, error) {
	switch {
	case f.err != nil:
		return nil, f.err
	case f.path == "-":
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(f.path)
}

// turn is the same for all streams, so that they are read one after another: two
// names for one pipe would otherwise each get a random part of it.
func (f file) turn() string {
	if f.stream {
		return ""
	}
	return f.path
}

// files gives each root that is not a directory, and the regular files under
// each that is.
func files(roots []string) iter.Seq2[file, error] {
	return cpiter.Generate(func(ctx context.Context, yield func(file) bool) error {
		for _, root := range roots {
			switch info, err := os.Stat(root); {
			case ctx.Err() != nil:
				return ctx.Err()
			case root == "-":
				yield(file{path: root, stream: true})
			case err == nil && info.IsDir():
				walk(ctx, root, yield)
			default:
				yield(file{path: root, stream: err == nil && !info.Mode().IsRegular(), err: err})
			}
		}
		return nil
	})
}

// walk yields the regular files under dir until ctx ends, as it does when yield
// returns false. It spells paths as find does; filepath.WalkDir would clean them.
func walk(ctx context.Context, dir string, yield func(file) bool) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		yield(file{path: dir, err: err})
	}
	for _, entry := range entries {
		switch path := strings.TrimSuffix(dir, "/") + "/" + entry.Name(); {
		case ctx.Err() != nil:
			return
		case entry.IsDir():
			walk(ctx, path, yield)
		case entry.Type().IsRegular():
			yield(file{path: path})
		}
	}
}
