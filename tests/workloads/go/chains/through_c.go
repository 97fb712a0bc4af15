// Adds the shape "c", which goes through C and back.
package main

// void calls_go(void);
import "C"

//export inGo
func inGo() {
	middle()
}

func init() {
	shapes["c"] = func() { C.calls_go() }
}
