// Goroutines whose stacks grow, and that move between threads, in the middle of a line.
package main

import (
	"sync"
	"time"
)

func deep(levels int) int {
	var padding [64]int
	if levels == 0 {
		return 0
	}
	return deep(levels-1) + padding[levels%64]
}

func job(id int, group *sync.WaitGroup) {
	result := deep(500)               // grows
	time.Sleep(20 * time.Millisecond) // sleeps
	result += id
	group.Done()
}

func main() {
	var group sync.WaitGroup
	for id := 0; id < 6; id++ {
		group.Add(1)
		go job(id, &group)
	}
	group.Wait()
}
