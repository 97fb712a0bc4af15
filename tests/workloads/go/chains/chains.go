// chains SHAPE: reaches leaf by a known way, and spins there.
package main

import (
	"os"
	"runtime"
	"time"
)

var sink uint32
var shapes = map[string]func(){"main": middle, "goroutine": startGoroutine, "clock": readClock,
	"collector": collect}

// It has no frame.
//
//go:noinline
func leaf(value uint32) uint32 {
	for i := 0; i < 1000000; i++ {
		value = value*1664525 + 1
	}
	return value
}

//go:noinline
func middle() {
	for i := 0; i < 150; i++ {
		sink = leaf(sink)
	}
}

//go:noinline
func inGoroutine(done chan bool) {
	middle()
	done <- true
}

func startGoroutine() {
	done := make(chan bool)
	go inGoroutine(done)
	<-done
}

func readClock() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
	}
}

type node struct{ next *node }

func collect() {
	var list *node
	for i := 0; i < 1000000; i++ {
		list = &node{list}
	}
	for i := 0; i < 10; i++ {
		runtime.GC()
	}
	runtime.KeepAlive(list)
}

func main() {
	shapes[os.Args[1]]()
}
