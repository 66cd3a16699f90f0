// The tests build this program in several ways, and find its functions by these line numbers.
package main

var sink int

func mix(v int) {
	sink = sink*31 + v
}

func weigh(v int) {
	mix(v * sink)
}

//go:noinline
func checkout(v int) {
	weigh(v)
	println(sink)
}

func main() { checkout(sink) }
