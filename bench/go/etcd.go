// Sets up etcd's own lock, with its defaults.
package main

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// A client has one session, so its goroutines must not share a name: they would all hold it.
func openEtcd(address string) client {
	connection := must(clientv3.New(clientv3.Config{Endpoints: []string{address}}))
	session := must(concurrency.NewSession(connection))
	named := func(name string) lock {
		mutex := concurrency.NewMutex(session, name)
		unlock := func() { check(mutex.Unlock(context.Background())) }
		return func() func() {
			check(mutex.Lock(context.Background()))
			return unlock
		}
	}
	return client{named, func() {
		check(session.Close())
		check(connection.Close())
	}}
}
