// Flow prints the results of every kind of control flow that reloop must keep, with goroutines that stop and resume inside each.
package main

import (
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
)

//go:noinline
func pause(n int) int {
	runtime.Gosched()
	return n + 1
}

func nestedLoops() (sum int) {
outer:
	for i := range 7 {
		for j := 0; j < i; j = pause(j) {
			for k := range 5 {
				if k == j {
					continue outer
				} else if i*k > 20 {
					break outer
				}
				sum = pause(sum)*3%1009 + k
			}
		}
		sum = pause(sum)
	}
	return sum
}

// twoEntries has a loop that is entered in two places.
func twoEntries(n int) (sum int) {
	if n%2 == 0 {
		goto second
	}
first:
	sum = pause(sum) * 2
second:
	sum = pause(sum) + n
	if n--; n > 0 {
		goto first
	}
	return sum
}

func recovered(index int) (result string) {
	for range 2 {
		defer func() { result += fmt.Sprint(recover(), ";") }()
	}
	var missing *int
	values := []int{0, 5}
	for i := range 3 {
		if pause(i) == index {
			result = fmt.Sprint(10/values[i], *missing)
		}
	}
	return result
}

// deep grows the stack and runs the collector in the middle of loops.
func deep(depth int) (sum int) {
	var room [64]int
	for i := range 2 {
		if depth == 0 {
			runtime.GC()
		} else if i == 1 {
			room[depth%64] = deep(depth - 1)
		}
		sum += len(make([]byte, depth)) + slices.Max(room[:])
	}
	return sum
}

func exchange() (sum int) {
	even, odd := make(chan int), make(chan int)
	go func() {
		for i := range 50 {
			[]chan int{even, odd}[i%2] <- i
		}
		close(even)
	}()
	for {
		select {
		case n, open := <-even:
			if sum += n; !open {
				return sum
			}
		case n := <-odd:
			sum ^= n
		}
	}
}

// copies moves every short length forwards and backwards over itself, and copies and clears structs of odd sizes.
func copies() uint32 {
	sum := crc32.NewIEEE()
	data := make([]byte, 200)
	for length := range 140 {
		for _, distance := range []int{-9, -1, 1, 9, 30} {
			for i := range data {
				data[i] = byte(i*7 + length)
			}
			copy(data[10+distance:], data[10:10+length])
			sum.Write(data)
		}
	}
	*(*[27]byte)(data[1:]), *(*[128]byte)(data[60:]) = *(*[27]byte)(data[100:]), *(*[128]byte)(data[3:])
	*(*[43]byte)(data[150:]) = [43]byte{}
	sum.Write(data)
	return sum.Sum32()
}

func main() {
	fmt.Println(nestedLoops(), twoEntries(6), twoEntries(7), deep(2000), exchange(), copies())
	for index := range 4 {
		fmt.Println(recovered(index))
	}
}
