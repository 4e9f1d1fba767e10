package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"

	cp "github.com/claypoole/claypoole"
)

const demoPictures = 21

// drawDemo fills dir with pictures of rings, from 32 to 2048 pixels wide.
func drawDemo(ctx context.Context, dir string) error {
	return cp.PRangeErr(ctx, cp.NewPool(2), demoPictures, func(_ context.Context, n int) error {
		width := 32 << (n % 7)
		img := image.NewGray(image.Rect(0, 0, width, width*(1+n/7)/4))
		for i := range img.Pix {
			x, y := i%width, i/width
			img.Pix[i] = uint8((x*x + y*y) / (width * width / 1024))
		}
		var encoded bytes.Buffer
		if err := jpeg.Encode(&encoded, img, nil); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, fmt.Sprintf("rings-%02d.jpg", n)), encoded.Bytes(), 0o666)
	})
}
