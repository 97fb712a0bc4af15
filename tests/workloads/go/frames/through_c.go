// Adds calls from Go into C, and from there back into Go.
package main

// int calls_go(int number);
import "C"

//export inGo
func inGo(number C.int) C.int {
	return C.int(leaf(int(number)))
}

func init() {
	extras = append(extras, func() { sink = int(C.calls_go(3)) })
}
