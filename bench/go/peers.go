// Sets up each peer. Whatever is not set here is the peer's default.
package main

import (
	"context"
	"log"
	"net/url"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncpool "github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"
	"github.com/redis/rueidis/rueidislock"
)

// The floor's lease, for the peers that do not renew.
const lease = 30 * time.Second

// A lock returns once it is granted, and its unlock once the server has answered.
type lock func() (unlock func())

type client struct {
	named func(name string) lock
	close func()
}

func open(library, location string) client {
	address := must(url.Parse(location)).Host
	if address == "" {
		log.Fatalf("%q names no server", location)
	}
	switch library {
	case "rueidislock":
		return openRueidislock(address)
	case "clientv3":
		return openEtcd(address)
	case "redsync":
		return openRedsync(address)
	case "redislock":
		pool := redis.NewClient(&redis.Options{Addr: address})
		return openRedislock(pool, pool)
	case "redislock-pipelined":
		pool := redis.NewClient(&redis.Options{Addr: address})
		return openRedislock(pool, must(pool.AutoPipeline()))
	}
	log.Fatalf("cannot open %s", library)
	return client{}
}

func openRueidislock(address string) client {
	locker := must(rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   rueidis.ClientOption{InitAddress: []string{address}},
		KeyMajority:    1, // one key for a lock, not three
		NoLoopTracking: true,
		TryNextAfter:   5 * time.Second, // a request that is slower than this counts as failed
	}))
	named := func(name string) lock {
		return func() func() {
			_, unlock, err := locker.WithContext(context.Background(), name)
			check(err)
			return unlock
		}
	}
	return client{named, locker.Close}
}

func openRedsync(address string) client {
	connection := must(rueidis.NewClient(rueidis.ClientOption{
		InitAddress:       []string{address},
		DisableCache:      true,
		PipelineMultiplex: -1, // one connection, and so the longest pipelines
	}))
	locker := redsync.New(redsyncpool.NewPool(rueidiscompat.NewAdapter(connection)))
	named := func(name string) lock {
		mutex := locker.NewMutex(name, redsync.WithExpiry(lease))
		unlock := func() {
			if !must(mutex.Unlock()) {
				log.Fatalf("%s was lost", name)
			}
		}
		return func() func() {
			check(mutex.Lock())
			return unlock
		}
	}
	return client{named, connection.Close}
}

func openRedislock(pool *redis.Client, commands redislock.RedisClient) client {
	locker := redislock.New(commands)
	named := func(name string) lock {
		return func() func() {
			held := must(locker.Obtain(context.Background(), name, lease, nil))
			return func() { check(held.Release(context.Background())) }
		}
	}
	return client{named, func() { check(pool.Close()) }}
}
