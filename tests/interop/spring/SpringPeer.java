import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/**
 * SpringPeer PORT REGISTRY_KEY: the calls of peer.py, for the kinds SPIN_LOCK and PUB_SUB_LOCK; and
 * `hog KIND NAME HOLD_MS`, which retakes the lock the moment that it has let go, until it is busy.
 */
public final class SpringPeer {
    private final Map<String, RedisLockRegistry> registries = new HashMap<>();

    private SpringPeer(int port, String registryKey) {
        var connections = new LettuceConnectionFactory("127.0.0.1", port);
        connections.afterPropertiesSet();
        for (var type : RedisLockType.values()) {
            var registry = new RedisLockRegistry(connections, registryKey);
            registry.setRedisLockType(type);
            registries.put(type.name(), registry);
        }
    }

    private static void count(Lock lock, Path counter, int rounds) throws Exception {
        for (int i = 0; i < rounds; i++) {
            lock.lock();
            int value = Integer.parseInt(Files.readString(counter));
            Thread.sleep(1);
            Files.writeString(counter, Integer.toString(value + 1));
            lock.unlock();
        }
    }

    private boolean call(String[] words) throws Exception {
        Lock lock = registries.get(words[1]).obtain(words[2]);
        switch (words[0]) {
            case "lock" -> {
                return lock.tryLock(Long.parseLong(words[3]), TimeUnit.MILLISECONDS);
            }
            case "unlock" -> lock.unlock();
            case "count" -> count(lock, Path.of(words[3]), Integer.parseInt(words[4]));
            case "hog" -> {
                while (lock.tryLock()) {
                    Thread.sleep(Long.parseLong(words[3]));
                    lock.unlock();
                }
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return true;
    }

    public static void main(String[] arguments) {
        try {
            var peer = new SpringPeer(Integer.parseInt(arguments[0]), arguments[1]);
            var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            System.out.println("ready");
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(peer.call(line.split("\t")) ? "ok" : "busy");
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        System.exit(0); // the registries' threads would keep it alive
    }
}
