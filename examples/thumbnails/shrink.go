package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // each format registers its decoder
	_ "image/jpeg"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

// measure estimates, from a picture's header, the most bytes that shrink will need.
func measure(path string) (int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	config, format, err := decodeConfig(f)
	if err != nil {
		return 0, err
	}
	if config.Width < 1 || config.Height < 1 {
		return 0, errors.New("the picture has no pixels")
	}

	perPixel := 8.0 // four bytes, and as many again to undo interlacing or compression
	switch model := config.ColorModel; {
	case model == color.CMYKModel:
		perPixel = 24
	case model == color.RGBA64Model, model == color.NRGBA64Model, format == "jpeg":
		perPixel = 16 // a progressive JPEG keeps an int32 for each sample
	}
	// In floating point, so that no header can overflow it.
	width, height, thumb := float64(config.Width), float64(config.Height), fit(config.Width, config.Height)
	decoded := perPixel * width * height
	scaler := 32*float64(thumb.Dx())*height + 100*(width+height) // a first pass, and the weights
	encoded := mib + 12*float64(thumb.Dx()*thumb.Dy())

	// WithBudget would run a picture over the limit alone. This limit is a promise.
	cost := decoded + scaler + encoded
	if need := math.Ceil(cost / mib); need > float64(*budget) {
		return 0, fmt.Errorf("%d by %d pixels need a -budget of %.0f", config.Width, config.Height, need)
	}
	return int64(cost), nil
}

// decodeConfig offers the file to the TIFF decoder first, which can then seek. Given
// it by image.DecodeConfig, it would hold all of a file whose header is at the end.
func decodeConfig(f *os.File) (image.Config, string, error) {
	if config, err := tiff.DecodeConfig(io.NewSectionReader(f, 0, math.MaxInt64)); err == nil {
		return config, "tiff", nil
	}
	return image.DecodeConfig(f)
}

// fit gives the bounds of a thumbnail. It keeps the shape, and never enlarges.
func fit(width, height int) image.Rectangle {
	scale := min(1, float64(*size)/float64(max(width, height)))
	side := func(n int) int { return max(1, int(math.Round(float64(n)*scale))) }
	return image.Rect(0, 0, side(width), side(height))
}

type thumbnail struct {
	path string
	png  []byte
}

func shrink(_ context.Context, p picture) (thumbnail, error) {
	if p.err != nil {
		return thumbnail{}, p.err
	}
	f, err := os.Open(p.path)
	if err != nil {
		return thumbnail{}, err
	}
	defer f.Close()
	large, _, err := image.Decode(f)
	if err != nil {
		return thumbnail{}, err
	}
	small := image.NewRGBA(fit(large.Bounds().Dx(), large.Bounds().Dy()))
	draw.BiLinear.Scale(small, small.Bounds(), large, large.Bounds(), draw.Src, nil)

	var encoded bytes.Buffer
	err = png.Encode(&encoded, small)
	return thumbnail{p.target, encoded.Bytes()}, err
}

func (t thumbnail) save() error {
	if err := os.MkdirAll(filepath.Dir(t.path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(t.path, t.png, 0o666)
}
