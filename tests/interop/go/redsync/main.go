// redsync ADDRESS...: the calls of peer.py and `extend KIND NAME`, on a lock that needs a majority
// of those servers. KIND is the expiry in milliseconds. A lock that was lost answers "lost".
package main

import (
	"log"
	"os"
	"time"

	"github.com/go-redsync/redsync/v4"
	pools "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"

	"holdfast/interop/peer"
)

const pause = 5 * time.Millisecond

func lock(mutex *redsync.Mutex, wait time.Duration) bool {
	for deadline := time.Now().Add(wait); mutex.TryLock() != nil; time.Sleep(pause) {
		if !time.Now().Before(deadline) {
			return false
		}
	}
	return true
}

func kept(ok bool, _ error) string {
	if ok {
		return "ok"
	}
	return "lost"
}

func main() {
	var servers []pools.Pool
	for _, address := range os.Args[1:] {
		if address == "" {
			log.Fatal("an address is empty")
		}
		servers = append(servers, goredis.NewPool(redis.NewClient(&redis.Options{Addr: address})))
	}
	locker := redsync.New(servers...)
	held := map[string]*redsync.Mutex{}

	peer.Serve(func(words []string) string {
		name := words[2]
		// By default a request may take a twentieth of the expiry, which a busy machine can exceed.
		mutex := locker.NewMutex(name, redsync.WithExpiry(peer.Millis(words[1])),
			redsync.WithTimeoutFactor(0.5))
		switch words[0] {
		case "lock":
			if !lock(mutex, peer.Millis(words[3])) {
				return "busy"
			}
			held[name] = mutex
		case "unlock":
			return kept(held[name].Unlock())
		case "extend":
			return kept(held[name].Extend())
		case "count":
			for range peer.Number(words[4]) {
				if !lock(mutex, time.Minute) {
					return "busy"
				}
				peer.AddOne(words[3])
				peer.Must(mutex.Unlock())
			}
		default:
			log.Fatalf("there is no call %q", words[0])
		}
		return "ok"
	})
}
