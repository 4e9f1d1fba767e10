//go:build unix

package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/claypoole/claypoole/examples/internal/proctest"
)

func TestMain(m *testing.M) {
	proctest.Main(m, func() {
		main()
		// HeapSys includes what was given back, so it is at least the largest heap so far.
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		log.Printf("peak heap %d", stats.HeapSys)
	})
}

var red, blue = color.RGBA{R: 255, A: 255}, color.RGBA{B: 255, A: 255}

// halves encodes a picture that is red on the left and blue on the right.
func halves(t *testing.T, format string, width, height int) []byte {
	t.Helper()
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(red), image.Point{}, draw.Src)
	draw.Draw(img, image.Rect(width/2, 0, width, height), image.NewUniform(blue), image.Point{}, draw.Src)
	var b bytes.Buffer
	require.NoError(t, map[string]func() error{
		"png":  func() error { return png.Encode(&b, img) },
		"jpeg": func() error { return jpeg.Encode(&b, img, nil) },
		"gif":  func() error { return gif.Encode(&b, img, nil) },
		"bmp":  func() error { return bmp.Encode(&b, img) },
		"tiff": func() error { return tiff.Encode(&b, img, nil) },
	}[format]())
	return b.Bytes()
}

// enterTree moves the test to a new directory with the given files.
func enterTree(t *testing.T, files map[string][]byte) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, data := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, data, 0o644))
	}
}

// outputs decodes every file in the default output folder.
func outputs(t *testing.T) map[string]image.Image {
	t.Helper()
	images := map[string]image.Image{}
	require.NoError(t, filepath.WalkDir("thumbs", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		images[strings.TrimPrefix(path, "thumbs/")], err = png.Decode(bytes.NewReader(data))
		return err
	}))
	return images
}

func TestWithNoArgumentsItShrinksItsOwnPictures(t *testing.T) {
	enterTree(t, nil)
	assert.Equal(t, "made 21 thumbnails in thumbs\n", proctest.New(t).Start().RequireExit(0).Stdout.String())
	assert.Len(t, outputs(t), demoPictures)
}

func TestThumbnailsKeepTheShapeAndTheColors(t *testing.T) {
	enterTree(t, map[string][]byte{
		"in/a.png":         halves(t, "png", 400, 200),
		"in/a.JPG":         halves(t, "jpeg", 200, 400),
		"in/sub/é ?.gif":   halves(t, "gif", 40, 30),
		"in/sub/thin.bmp":  halves(t, "bmp", 1000, 1),
		"in/scan.tif":      halves(t, "tiff", 128, 128),
		"in/no extension":  halves(t, "jpeg", 128, 96),
		"in/notes.txt":     []byte("BMW service notes"),
		"in/._a.png":       []byte("not a picture"),
		"in/.cache/b.png":  halves(t, "png", 8, 8),
		"elsewhere/in.png": halves(t, "png", 8, 8),
	})
	require.NoError(t, syscall.Mkfifo("in/pipe.png", 0o644))
	require.NoError(t, os.Symlink("../elsewhere/in.png", "in/link.png"))
	require.NoError(t, os.Symlink("in", "folder"))
	proctest.New(t, "-size=64", "folder").Start().RequireExit(0)

	sizes := map[string]image.Point{}
	for name, img := range outputs(t) {
		sizes[name] = img.Bounds().Size()
		for x, want := range map[int]color.RGBA{0: red, sizes[name].X - 1: blue} {
			got := color.RGBAModel.Convert(img.At(x, 0)).(color.RGBA)
			assert.InDeltaSlice(t, []uint8{want.R, want.G, want.B}, []uint8{got.R, got.G, got.B}, 8, name)
		}
	}
	assert.Equal(t, map[string]image.Point{
		"a.png.png": {64, 32}, "a.JPG.png": {32, 64}, "sub/é ?.gif.png": {40, 30}, "sub/thin.bmp.png": {64, 1},
		"scan.tif.png": {64, 64}, "no extension.png": {64, 48}, "link.png.png": {8, 8},
	}, sizes)
}

func TestPeakHeapFollowsTheBudgetAndNotThePool(t *testing.T) {
	const limit = 24 // MiB; each large picture holds over 9 of them
	files, large, small := map[string][]byte{}, halves(t, "png", 2000, 1000), halves(t, "png", 40, 30)
	for n := range 12 {
		files[fmt.Sprintf("in/%02d-large.png", n)] = large
		files[fmt.Sprintf("in/%02d-small.png", n)] = small
	}
	enterTree(t, files)

	p := proctest.New(t, "-size=64", fmt.Sprint("-budget=", limit), "in")
	p.Cmd.Env = append(p.Cmd.Env, "GOMAXPROCS=16") // a slot for every large picture
	var peak int
	_, err := fmt.Sscanf(p.Start().RequireExit(0).Stderr.String(), "thumbnails: peak heap %d", &peak)
	require.NoError(t, err)
	t.Logf("peak heap: %d MiB", peak/mib)
	assert.LessOrEqual(t, peak, limit*mib+overhead)
	assert.Len(t, outputs(t), len(files))
}

func TestBadPicturesAreNamedAndTheRestGoOn(t *testing.T) {
	good := halves(t, "png", 100, 100)
	enterTree(t, map[string][]byte{
		"in/good.png":   good,
		"in/cut.png":    good[:len(good)/2],
		"in/empty.jpg":  nil,
		"in/phone.heic": []byte("\x00\x00\x00\x18ftypheic"),
		"in/vast.gif":   []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"),
	})
	p := proctest.New(t, "in").Start().RequireExit(1)
	for _, want := range []string{
		"in/cut.png: ", "in/empty.jpg: image: unknown format", "in/phone.heic: image: unknown format",
		"in/vast.gif: 65535 by 65535 pixels need a -budget of", "4 of 5 pictures failed",
	} {
		assert.Contains(t, p.Stderr.String(), want)
	}
	assert.Len(t, outputs(t), 1)
}

func TestItDoesNotShrinkItsOwnOutput(t *testing.T) {
	enterTree(t, map[string][]byte{"a.png": halves(t, "png", 8, 8)})
	for range 2 {
		proctest.New(t, ".").Start().RequireExit(0)
	}
	assert.Len(t, outputs(t), 1)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	enterTree(t, map[string][]byte{"in/a.png": halves(t, "png", 8, 8), "text/a.txt": nil, "blocked/a.png.png/x": nil})
	for args, want := range map[string]string{
		"missing":           "missing: no such file",
		"in/a.png":          "in/a.png is not a folder",
		"text":              "found no pictures in text",
		"-out=in in":        "-out must not be the folder of the pictures",
		"-out=text/a.txt .": "not a directory",
		"-out=blocked in":   "is a directory",
		"-size=0 in":        "want -size from 1",
		"in -size=9":        `unexpected argument "-size=9"`,
	} {
		assert.Contains(t, proctest.New(t, strings.Fields(args)...).Start().RequireExit(1).Stderr.String(), want)
	}
}
