//go:build js

package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

var (
	waiting    = map[uint32]chan int32{}
	lastTicket uint32
)

// askHost gives the host a ticket, and returns where its answer will arrive.
// The event loop runs once every goroutine is blocked.
func askHost(start func(ticket uint32)) <-chan int32 {
	lastTicket++
	answer := make(chan int32, 1)
	waiting[lastTicket] = answer
	start(lastTicket)
	return answer
}

func wake(ticket uint32, answer int32) {
	waiting[ticket] <- answer
	delete(waiting, ticket)
}

// turn is how long Go may keep the worker from its messages, such as Cancel and the views' questions.
const turn = 50 * time.Millisecond

var turnStart time.Time

func startTurn() { turnStart = time.Now() }

func (host) Yield() {
	if time.Since(turnStart) < turn {
		return
	}
	tuneCollector()
	<-askHost(hostYield)
	startTurn()
}

const (
	// memoryLimit leaves room for fragmentation below the 4 GiB at which the instance dies.
	memoryLimit = 3 << 30
	minGarbage  = 48 << 20
)

var liveHeap = []metrics.Sample{{Name: "/gc/heap/live:bytes"}}

// tuneCollector allows garbage of half the live heap, and at least minGarbage. Go's default collects a small heap
// too often for one thread, and doubles a large one, while WebAssembly memory is never given back.
func tuneCollector() {
	metrics.Read(liveHeap)
	live := max(liveHeap[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(max(50, 100*minGarbage/live)))
	debug.SetMemoryLimit(memoryLimit)
}
