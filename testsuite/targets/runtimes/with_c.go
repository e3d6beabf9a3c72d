// Calls C, which calls Go again.
package main

/*
extern void callback(void);

static __attribute__((noinline, unused)) void spin(void)
{
	for (volatile int i = 0; i < 2000000; i++)
		continue;
}

static __attribute__((noinline, unused)) int in_c(void)
{
	spin();
	callback();
	return 1;
}
*/
import "C"

var kept []byte
var total int

//go:noinline
func leaf(rounds int) {
	for round := 1; round < rounds; round++ {
		total += round % (total&0xff | 1)
	}
}

//export callback
func callback() {
	leaf(500000)
}

//go:noinline
func outer() {
	C.in_c()
	for i := 0; i < 200; i++ {
		kept = make([]byte, 33<<10)
	}
}

func main() {
	for i := 0; i < 50; i++ {
		outer()
	}
}
