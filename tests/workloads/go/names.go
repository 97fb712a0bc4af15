// With "spin", it is busy in a function that has two levels of calls inlined into it. With
// "places", it prints the function and line that Go's runtime gives for some of its own addresses.
package main

import (
	"bufio"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"time"
)

var result uint64

func scramble(x uint64) uint64 {
	return ((x*x+1)*x + 3) * x % 1000003 // the hot line
}

func step(x uint64) uint64 {
	return scramble(x) + 1
}

type worker struct{ state uint64 }

//go:noinline
func (w *worker) work() {
	x := w.state
	for i := 0; i < 100000; i++ {
		x = step(x)
	}
	w.state = x
}

func spin() {
	w := worker{state: 2}
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
		w.work()
	}
	result = w.state
}

func printPlace(out *bufio.Writer, address uintptr) {
	// It takes return addresses, and looks up the byte before each.
	frame, _ := runtime.CallersFrames([]uintptr{address + 1}).Next()
	fmt.Fprintf(out, "%x\t%s\t%s:%d\n", address, frame.Function, frame.File, frame.Line)
}

func main() {
	if os.Args[1] == "spin" {
		spin()
		return
	}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	address := reflect.ValueOf(main).Pointer()
	for ; runtime.FuncForPC(address) != nil; address -= 52 {
		printPlace(out, address)
	}
}
