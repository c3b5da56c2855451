import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.retry.RetryOneTime;
import org.springframework.integration.zookeeper.lock.ZookeeperLockRegistry;

/** CuratorPeer HOSTS: the calls of peer.py, for the kinds mutex, namespaced, read, write, spring. */
public final class CuratorPeer {
    private final CuratorFramework client;
    private final ZookeeperLockRegistry registry;
    private final Map<String, InterProcessLock> mutexes = new HashMap<>();
    private final Map<String, InterProcessReadWriteLock> pairs = new HashMap<>();

    private CuratorPeer(String hosts) throws InterruptedException {
        client = CuratorFrameworkFactory.newClient(hosts, new RetryOneTime(100));
        client.start();
        client.blockUntilConnected();
        registry = new ZookeeperLockRegistry(client);
    }

    private InterProcessReadWriteLock pair(String path) {
        return pairs.computeIfAbsent(path, key -> new InterProcessReadWriteLock(client, path));
    }

    private InterProcessLock recipe(String kind, String path) {
        return switch (kind) {
            case "mutex" -> mutexes.computeIfAbsent(path, key -> new InterProcessMutex(client, path));
            case "namespaced" -> mutexes.computeIfAbsent(
                    kind + path, key -> new InterProcessMutex(client.usingNamespace("shop"), path));
            case "read" -> pair(path).readLock();
            case "write" -> pair(path).writeLock();
            default -> throw new IllegalArgumentException(kind);
        };
    }

    private boolean lock(String kind, String name, long waitMs) throws Exception {
        return kind.equals("spring")
                ? registry.obtain(name).tryLock(waitMs, TimeUnit.MILLISECONDS)
                : recipe(kind, name).acquire(waitMs, TimeUnit.MILLISECONDS);
    }

    private void unlock(String kind, String name) throws Exception {
        if (kind.equals("spring")) {
            registry.obtain(name).unlock();
        } else {
            recipe(kind, name).release();
        }
    }

    private boolean count(String kind, String name, Path counter, int rounds) throws Exception {
        for (int i = 0; i < rounds; i++) {
            if (!lock(kind, name, 60_000)) {
                return false;
            }
            int value = Integer.parseInt(Files.readString(counter));
            Thread.sleep(1);
            Files.writeString(counter, Integer.toString(value + 1));
            unlock(kind, name);
        }
        return true;
    }

    private boolean call(String[] words) throws Exception {
        return switch (words[0]) {
            case "lock" -> lock(words[1], words[2], Long.parseLong(words[3]));
            case "count" -> count(words[1], words[2], Path.of(words[3]), Integer.parseInt(words[4]));
            case "unlock" -> {
                unlock(words[1], words[2]);
                yield true;
            }
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    public static void main(String[] arguments) throws Exception {
        var peer = new CuratorPeer(arguments[0]);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        try (var closing = peer.client) {
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(peer.call(line.split("\t")) ? "ok" : "busy");
            }
        }
    }
}
