// Works in its own code, on the system stack and in the garbage collector. It imports nothing, so
// that it builds quickly with any version of Go.
package main

var kept []byte
var total int

func mix(value, round int) int {
	return value*31 + round%(value|1) // the inlined line
}

//go:noinline
func leaf(rounds int) int {
	value := 1
	for round := 0; round < rounds; round++ {
		value = mix(value, round) & 0xffff // the inlined call
	}
	return value
}

//go:noinline
func compute() {
	total += leaf(200000) // the call of leaf
}

// Go allocates a large block on the system stack.
//
//go:noinline
func allocate() {
	for i := 0; i < 500; i++ {
		kept = make([]byte, 33<<10)
	}
}

func main() {
	for i := 0; i < 100; i++ {
		compute()
		allocate()
	}
}
