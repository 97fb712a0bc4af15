// Each kind of frame that Go makes, for tests/tools/true_stacks --hold-threads.
package main

import (
	"runtime"
	"runtime/debug"
	"sort"
	"syscall"
	"time"
)

var sink int
var kept []byte
var extras []func()

// The tool follows the main thread only.
func init() {
	runtime.LockOSThread()
}

//go:noinline
func leaf(number int) int {
	return number*3 + sink
}

//go:noinline
func leafWithFrame(count int) int {
	var numbers [40]int
	for i := 0; i < count; i++ {
		numbers[i] = i
	}
	return numbers[count/2]
}

//go:noinline
func recursive(depth int) int {
	if depth == 0 {
		return leaf(depth)
	}
	return recursive(depth-1) + depth
}

//go:noinline
func withLargeFrame(index int) int {
	var words [300]int
	words[index] = leaf(index)
	copied := words
	return copied[sink&1]
}

type shape interface{ area() int }
type square struct{ side, other int }
type wrapped struct{ *square }

//go:noinline
func (s square) area() int {
	return leaf(s.side)
}

//go:noinline
func throughWrappers(shapes ...shape) {
	for _, each := range shapes {
		method := each.area
		sink = method()
	}
}

//go:noinline
func withDeferredCalls(count int) {
	for i := 0; i < count; i++ {
		defer func() { sink = leaf(count) }()
	}
}

//go:noinline
func callsTheRuntime() {
	numbers := []int{3, 1, 2}
	sort.Ints(numbers)
	sink = map[int]int{1: 2}[numbers[0]]

	// The first moves to the system stack, and the second calls the vDSO there.
	kept = make([]byte, 40000)
	sink = time.Now().Nanosecond()
}

// A stack that grew would move, and the tool's record of it would be wrong.
//
//go:noinline
func growStack(index int) byte {
	var room [200000]byte
	room[index] = 1
	return room[sink&1]
}

//go:noinline
func mark() {
	syscall.RawSyscall(syscall.SYS_TKILL, uintptr(syscall.Gettid()), uintptr(syscall.SIGUSR2), 0)
}

func work() {
	sink = recursive(3) + leafWithFrame(3) + withLargeFrame(3)
	throughWrappers(square{1, 2}, &square{3, 4}, wrapped{&square{5, 6}})
	withDeferredCalls(2)
	callsTheRuntime()
	for _, extra := range extras {
		extra()
	}
}

func main() {
	debug.SetGCPercent(-1)
	growStack(1)

	// The runtime's monitor thread would ask a slow goroutine to yield, and so is stopped here.
	// If it has asked already, the goroutine yields now. With GOMAXPROCS=1 it keeps its thread.
	mark()
	runtime.UnlockOSThread()
	runtime.Gosched()

	// The first round does what the runtime does only once.
	work()
	mark()
	work()
	mark()
}
