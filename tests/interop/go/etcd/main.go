// etcd ADDRESS: the calls of peer.py on concurrency.Mutex, where KIND is the lease in seconds, and
// these on concurrency.Election:
//
//	campaign KIND NAME PROPOSAL  -> ok, once it leads
//	proclaim KIND NAME PROPOSAL  -> ok
//	resign KIND NAME             -> ok
//	leader KIND NAME             -> the leader's proposal
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"holdfast/interop/peer"
)

var forever = context.Background()

func lock(mutex *concurrency.Mutex, wait time.Duration) bool {
	var err error
	if wait == 0 {
		err = mutex.TryLock(forever)
	} else {
		limited, cancel := context.WithTimeout(forever, wait)
		defer cancel()
		err = mutex.Lock(limited)
	}
	if errors.Is(err, concurrency.ErrLocked) || errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	peer.Check(err)
	return true
}

func main() {
	if os.Args[1] == "" {
		log.Fatal("the address is empty")
	}
	client := peer.Must(clientv3.New(clientv3.Config{Endpoints: os.Args[1:2]}))
	mutexes := map[string]*concurrency.Mutex{}
	elections := map[string]*concurrency.Election{}

	peer.Serve(func(words []string) string {
		name := words[2]
		if mutexes[name] == nil {
			lease := concurrency.WithTTL(peer.Number(words[1]))
			session := peer.Must(concurrency.NewSession(client, lease))
			mutexes[name] = concurrency.NewMutex(session, name)
			elections[name] = concurrency.NewElection(session, name)
		}
		mutex, election := mutexes[name], elections[name]
		switch words[0] {
		case "lock":
			if !lock(mutex, peer.Millis(words[3])) {
				return "busy"
			}
		case "unlock":
			peer.Check(mutex.Unlock(forever))
		case "count":
			for range peer.Number(words[4]) {
				peer.Check(mutex.Lock(forever))
				peer.AddOne(words[3])
				peer.Check(mutex.Unlock(forever))
			}
		case "campaign":
			peer.Check(election.Campaign(forever, words[3]))
		case "proclaim":
			peer.Check(election.Proclaim(forever, words[3]))
		case "resign":
			peer.Check(election.Resign(forever))
		case "leader":
			return string(peer.Must(election.Leader(forever)).Kvs[0].Value)
		default:
			log.Fatalf("there is no call %q", words[0])
		}
		return "ok"
	})
}
