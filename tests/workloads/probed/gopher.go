// Calls weigh 1,000 times, on stacks that have to grow, and seeks as often.
package main

import "syscall"

//go:noinline
func weigh(depth int, grams int) int {
	var room [512]byte
	room[depth] = 1
	syscall.Seek(777, 1, 0)
	if depth > 1 {
		return weigh(depth-1, grams) + int(room[grams])
	}
	return 0
}

func main() {
	done := make(chan int)
	for i := 0; i < 10; i++ {
		go func() { done <- weigh(100, 42) }()
		<-done
	}
}
