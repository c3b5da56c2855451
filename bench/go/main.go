// Answers the runner's requests, as bench/README.md describes, for the Go peers.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func number(word string) int {
	return must(strconv.Atoi(word))
}

// run gives each of count goroutines a name of its own to lock and unlock. That is how Go keeps
// many locks in flight, and also its form of many threads, so the reply serves both workloads.
func run(peer client, ms, count int) string {
	var grants atomic.Int64
	var end time.Time
	var goroutines sync.WaitGroup
	started := make(chan struct{})
	for i := range count {
		lock := peer.named(fmt.Sprintf("bench-%d", i))
		goroutines.Go(func() {
			var own int64
			for <-started; time.Until(end) > 0; own++ {
				unlock := lock()
				unlock()
			}
			grants.Add(own)
		})
	}
	start := time.Now()
	end = start.Add(time.Duration(ms) * time.Millisecond)
	close(started)
	goroutines.Wait()
	return fmt.Sprintf("grants=%d elapsed_ns=%d", grants.Load(), time.Since(start).Nanoseconds())
}

// contend has a goroutine for each client take turns on one name, and work while it holds that.
func contend(peers []client, ms int, work time.Duration) string {
	// The counter is read and written in two steps, so only the lock protects it.
	var counter, grants, inTime atomic.Int64
	var goroutines sync.WaitGroup
	end := time.Now().Add(time.Duration(ms) * time.Millisecond)
	for _, peer := range peers {
		lock := peer.named("bench-0")
		goroutines.Go(func() {
			for time.Until(end) > 0 {
				unlock := lock()
				granted, seen := time.Now(), counter.Load()
				for time.Since(granted) < work {
				}
				counter.Store(seen + 1)
				unlock()
				grants.Add(1)
				if granted.Before(end) {
					inTime.Add(1)
				}
			}
		})
	}
	goroutines.Wait()
	lost := grants.Load() - counter.Load()
	return fmt.Sprintf("errors=%d grants=%d in_time=%d", lost, grants.Load(), inTime.Load())
}

// The clients of each "open".
var opened [][]client

func answer(request string) string {
	words := strings.Fields(request)
	is := func(verb string, length int) bool { return len(words) == length && words[0] == verb }
	switch {
	case is("open", 4):
		var peers []client
		for range number(words[3]) {
			peers = append(peers, open(words[1], words[2]))
		}
		opened = append(opened, peers)
		return fmt.Sprintf("id=%d", len(opened)-1)
	case is("flight", 4), is("load", 7) && words[3] == words[4] && words[5] == "0" && words[6] == "0":
		return run(opened[number(words[1])][0], number(words[2]), number(words[3]))
	case is("load", 7) && number(words[3]) == len(opened[number(words[1])]) && words[4] == "1" && words[6] == "0":
		work := time.Duration(number(words[5])) * time.Microsecond
		return contend(opened[number(words[1])], number(words[2]), work)
	case is("close", 1):
		for _, peer := range slices.Concat(opened...) {
			peer.close()
		}
		opened = nil
		return "open=0"
	}
	log.Fatalf("unknown request: %s", request)
	return ""
}

func main() {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Println(answer(input.Text()))
	}
}
