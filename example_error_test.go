package claypoole_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	cp "github.com/claypoole/claypoole"
	"github.com/claypoole/claypoole/iter"
)

// A task's panic goes to the pool's handler, and is raised again in the caller.
func ExamplePanicError() {
	pool := cp.NewPool(2, cp.WithPanicHandler(func(p *cp.PanicError) { fmt.Println("handler:", p.Value) }))
	defer func() {
		if p, ok := recover().(*cp.PanicError); ok {
			fmt.Println("caller:", p.Value)
		}
	}()
	cp.PDoseq(pool, iter.Range(1), func(int) { panic("cracked pot") })
	// Output:
	// handler: cracked pot
	// caller: cracked pot
}

func ExamplePanicError_Error() {
	err := &cp.PanicError{Value: "cracked pot", Stack: []byte("main.fire()")}
	fmt.Println(err.Error())
	// Output:
	// claypoole: panic: cracked pot
	//
	// main.fire()
}

// A panic with an error can be matched as that error.
func ExamplePanicError_Unwrap() {
	err := &cp.PanicError{Value: io.ErrShortWrite}
	fmt.Println(err.Unwrap())
	fmt.Println(errors.Is(err, io.ErrShortWrite))
	// Output:
	// short write
	// true
}

func ExampleItemError_Error() {
	err := &cp.ItemError{Index: 3, Err: io.ErrUnexpectedEOF}
	fmt.Println(err.Error())
	// Output: item 3: unexpected EOF
}

// The task's own error can still be matched.
func ExampleItemError_Unwrap() {
	parse := func(_ context.Context, s string) (int64, error) { return strconv.ParseInt(s, 10, 8) }
	fields := slices.Values([]string{"300", "many"})
	for _, err := range cp.PMapErr(context.Background(), cp.NewPool(2), parse, fields, cp.ContinueOnError()) {
		fmt.Println("out of range:", errors.Is(err, strconv.ErrRange))
	}
	// Output:
	// out of range: true
	// out of range: false
}
