import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * RedissonPeer single|cluster URL WATCHDOG_MS: the calls of peer.py, for the kinds lock, fenced,
 * fair, read and write; `force KIND NAME`; `token NAME`, which takes a fenced lock; RedissonData's;
 * and `turn KIND NAME WAIT_MS FILE WORD`, which answers at once. A thread then waits, with lock() if
 * WAIT_MS is -1, and appends the word to the file while it holds the lock.
 */
public final class RedissonPeer {
    private final RedissonClient client;

    private RedissonPeer(String topology, String url, long watchdogMs) {
        var config = new Config().setLockWatchdogTimeout(watchdogMs).setThreads(2).setNettyThreads(2);
        if (topology.equals("cluster")) {
            config.useClusterServers().setMasterConnectionMinimumIdleSize(1)
                    .setSlaveConnectionMinimumIdleSize(1).setTimeout(30_000).addNodeAddress(url);
        } else {
            config.useSingleServer().setConnectionMinimumIdleSize(1).setTimeout(30_000).setAddress(url);
        }
        client = Redisson.create(config);
    }

    private RLock lock(String kind, String name) {
        return switch (kind) {
            case "lock" -> client.getLock(name);
            case "fenced" -> client.getFencedLock(name);
            case "fair" -> client.getFairLock(name);
            case "read" -> client.getReadWriteLock(name).readLock();
            case "write" -> client.getReadWriteLock(name).writeLock();
            default -> throw new IllegalArgumentException(kind);
        };
    }

    private static void count(RLock lock, Path counter, int rounds) throws Exception {
        for (int i = 0; i < rounds; i++) {
            lock.lock();
            int value = Integer.parseInt(Files.readString(counter));
            Thread.sleep(1);
            Files.writeString(counter, Integer.toString(value + 1));
            lock.unlock();
        }
    }

    private static void takeTurn(RLock lock, long waitMs, Path turns, String word) {
        try {
            if (waitMs < 0) {
                lock.lock();
            } else if (!lock.tryLock(waitMs, TimeUnit.MILLISECONDS)) {
                return;
            }
            Files.writeString(turns, word + "\n", StandardOpenOption.APPEND);
            lock.unlock();
        } catch (Exception failure) {
            failure.printStackTrace();
        }
    }

    private Object call(String[] words) throws Exception {
        switch (words[0]) {
            case "lock" -> {
                long waitMs = Long.parseLong(words[3]);
                return lock(words[1], words[2]).tryLock(waitMs, TimeUnit.MILLISECONDS) ? "ok" : "busy";
            }
            case "token" -> {
                return client.getFencedLock(words[1]).lockAndGetToken();
            }
            case "turn" -> {
                RLock lock = lock(words[1], words[2]);
                new Thread(() -> takeTurn(lock, Long.parseLong(words[3]), Path.of(words[4]), words[5])).start();
            }
            case "unlock" -> lock(words[1], words[2]).unlock();
            case "force" -> lock(words[1], words[2]).forceUnlock();
            case "count" -> count(lock(words[1], words[2]), Path.of(words[3]), Integer.parseInt(words[4]));
            default -> {
                return RedissonData.call(client, words);
            }
        }
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        var peer = new RedissonPeer(arguments[0], arguments[1], Long.parseLong(arguments[2]));
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        try {
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(peer.call(line.split("\t", -1)));
            }
        } finally {
            peer.client.shutdown();
        }
    }
}
