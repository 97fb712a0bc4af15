// Some versions of Go name an instance of a generic function differently in each of their tables.
package main

type number interface{ ~uint64 | ~float64 }

func twice[T number](x T) T {
	return x*x + x
}

//go:noinline
func total[T number](values ...T) (sum T) {
	for _, value := range values {
		sum += twice(value)
	}
	return sum
}

func init() {
	result = total(result, 2) + uint64(total(float64(result), 3))
}
