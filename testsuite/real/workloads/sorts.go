// Goroutines, child processes, and a listener for every signal, which must hear no stray one.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sort"
	"syscall"
)

func median(state uint64) int {
	numbers := make([]int, 3000000)
	for i := range numbers {
		state = state*6364136223846793005 + 1
		numbers[i] = int(state >> 40)
	}
	sort.Ints(numbers)
	return numbers[len(numbers)/2]
}

func main() {
	signals := make(chan os.Signal, 10000)
	signal.Notify(signals)
	medians := make(chan int)
	for seed := uint64(0); seed < 4; seed++ {
		go func(seed uint64) { medians <- median(seed) }(seed)
	}
	for i := 0; i < 5; i++ {
		output, err := exec.Command("echo", "child").Output()
		fmt.Println(output, err)
	}
	sum := <-medians + <-medians + <-medians + <-medians
	signal.Reset()
	fmt.Println(sum + median(4))
	for len(signals) > 0 {
		if heard := <-signals; heard != syscall.SIGCHLD && heard != syscall.SIGURG {
			fmt.Println("heard", heard)
		}
	}
}
