// leaderelection SERVER NAMESPACE TOKEN_FILE CA_FILE: the calls of peer.py on client-go's leader
// election, where KIND is the lease in seconds, and these:
//
//	leads KIND NAME   -> ok, or lost
//	holder KIND NAME  -> the holder's identity, as client-go reads it
package main

import (
	"context"
	"log"
	"os"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"holdfast/interop/peer"
)

const (
	retry   = 50 * time.Millisecond
	aTry    = 10 * retry // an election has no try, so it campaigns for this long
	forever = time.Hour
)

type term struct {
	cancel context.CancelFunc
	over   chan struct{}
}

func (t term) resign() {
	t.cancel()
	<-t.over
}

// campaign returns nil unless it has come to lead within the wait.
func campaign(lock resourcelock.Interface, lease, wait time.Duration) *term {
	running, cancel := context.WithCancel(context.Background())
	elected, own := make(chan struct{}), term{cancel, make(chan struct{})}
	go func() {
		defer close(own.over)
		leaderelection.RunOrDie(running, leaderelection.LeaderElectionConfig{
			Lock:            lock,
			LeaseDuration:   lease,
			RenewDeadline:   lease * 2 / 3,
			RetryPeriod:     retry,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(context.Context) { close(elected) },
				OnStoppedLeading: func() {},
			},
		})
	}()
	select {
	case <-elected:
		return &own
	case <-time.After(max(wait, aTry)):
		own.resign()
		return nil
	}
}

func main() {
	if os.Args[1] == "" {
		log.Fatal("the address is empty")
	}
	client := coordination.NewForConfigOrDie(&rest.Config{
		Host:            os.Args[1],
		BearerTokenFile: os.Args[3],
		TLSClientConfig: rest.TLSClientConfig{CAFile: os.Args[4]},
		QPS:             -1,
	})
	terms := map[string]*term{}

	peer.Serve(func(words []string) string {
		name, lease := words[2], time.Duration(peer.Number(words[1]))*time.Second
		lock := &resourcelock.LeaseLock{
			LeaseMeta:  meta.ObjectMeta{Namespace: os.Args[2], Name: name},
			Client:     client,
			LockConfig: resourcelock.ResourceLockConfig{Identity: "a-go-controller"},
		}
		switch words[0] {
		case "lock":
			if terms[name] = campaign(lock, lease, peer.Millis(words[3])); terms[name] == nil {
				return "busy"
			}
		case "unlock":
			terms[name].resign()
		case "count":
			for range peer.Number(words[4]) {
				won := campaign(lock, lease, forever)
				peer.AddOne(words[3])
				won.resign()
			}
		case "leads":
			select {
			case <-terms[name].over:
				return "lost"
			default:
			}
		case "holder":
			record, _, err := lock.Get(context.Background())
			peer.Check(err)
			return record.HolderIdentity
		default:
			log.Fatalf("there is no call %q", words[0])
		}
		return "ok"
	})
}
