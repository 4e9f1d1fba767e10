package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	cpiter "github.com/claypoole/claypoole/iter"
)

// pictureName matches the names that promise a picture. Such a file is reported if
// its format is unknown, and any other is passed over.
var pictureName = regexp.MustCompile(`(?i)\.(jpe?g|png|gif|webp|tiff?|bmp|hei[cf]|avif|jxl)$`)

// A picture is a file to shrink, or an error to report in its place.
type picture struct {
	path, target string
	cost         int64 // in bytes
	err          error
}

// pictures gives the pictures under dir, but for hidden ones and those under out.
func pictures(dir, out string) iter.Seq2[picture, error] {
	return cpiter.Generate(func(ctx context.Context, yield func(picture) bool) error {
		root := filepath.Clean(dir) + string(filepath.Separator) // so that a link is followed
		if info, err := os.Stat(dir); err != nil {
			return err
		} else if !info.IsDir() {
			return fmt.Errorf("%s is not a folder", dir)
		}
		if err := os.MkdirAll(out, 0o777); err != nil {
			return err
		}
		outInfo, err := os.Stat(out)
		if err != nil {
			return err
		}

		return filepath.WalkDir(root, func(path string, entry fs.DirEntry, walkErr error) error {
			info, err := os.Stat(path)
			hidden := path != root && strings.HasPrefix(entry.Name(), ".")
			switch {
			case ctx.Err() != nil: // also once yield has returned false
				return ctx.Err()
			case path == root && os.SameFile(info, outInfo):
				return errors.New("-out must not be the folder of the pictures")
			case entry != nil && entry.IsDir() && (hidden || os.SameFile(info, outInfo)):
				return fs.SkipDir
			case hidden:
			case walkErr != nil || err != nil:
				yield(picture{path: path, err: cmp.Or(walkErr, err)})
			case info.Mode().IsRegular():
				name, _ := filepath.Rel(root, path) // path is under root
				p := picture{path: path, target: filepath.Join(out, name+".png")}
				if p.cost, p.err = measure(path); !errors.Is(p.err, image.ErrFormat) || pictureName.MatchString(path) {
					yield(p)
				}
			}
			return nil
		})
	})
}
