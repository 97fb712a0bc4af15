// Adds C code, which Go's function table does not describe.
package main

/*
static __attribute__((noinline)) unsigned static_in_c(unsigned x) { return x * x % 7; }
unsigned global_in_c(unsigned x) { return static_in_c(x) + 1; }
*/
import "C"

func init() {
	result = uint64(C.global_in_c(3))
}
