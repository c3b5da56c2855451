import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;

/**
 * The calls of peer.py, on any store, so that one JVM serves them all; and
 *
 * <pre>
 * extend KIND NAME          -> ok, or lost
 * schedule KIND NAME FILE   -> ok, having started a ScheduledJob
 * unschedule KIND NAME      -> ok, once it has stopped
 * </pre>
 *
 * KIND is settings such as `provider=redis port=7000 atLeast=2000`. `provider` chooses the class
 * that reads the rest, except for atMost and atLeast, which are in milliseconds.
 */
public final class ShedLockPeer {
    private final Map<String, LockProvider> providers = new HashMap<>();
    private final Map<String, SimpleLock> held = new HashMap<>();
    private final Map<String, AutoCloseable> scheduled = new HashMap<>();

    private static LockProvider newProvider(Map<String, String> settings) {
        return switch (settings.get("provider")) {
            case "redis" -> RedisProvider.create(settings);
            case "jdbc" -> JdbcProvider.create(settings);
            default -> throw new IllegalArgumentException(settings.get("provider"));
        };
    }

    private static Map<String, String> parse(String kind) {
        var settings = new HashMap<>(Map.of("atMost", "60000", "atLeast", "0"));
        for (String setting : kind.split(" ")) {
            String[] parts = setting.split("=", 2);
            settings.put(parts[0], parts[1]);
        }
        return settings;
    }

    /** One lock of one provider. */
    private record Job(LockProvider provider, String name, Duration atMost, Duration atLeast) {
        /** ShedLock itself only ever tries once. Null if the lock stays busy. */
        SimpleLock lock(long waitMs) throws InterruptedException {
            long deadline = System.nanoTime() + waitMs * 1_000_000;
            while (true) {
                var lock = provider.lock(new LockConfiguration(Instant.now(), name, atMost, atLeast));
                if (lock.isPresent() || System.nanoTime() - deadline >= 0) {
                    return lock.orElse(null);
                }
                Thread.sleep(5);
            }
        }

        void count(Path counter, int rounds) throws Exception {
            for (int i = 0; i < rounds; i++) {
                SimpleLock lock = lock(60_000);
                int value = Integer.parseInt(Files.readString(counter));
                Thread.sleep(1);
                Files.writeString(counter, Integer.toString(value + 1));
                lock.unlock();
            }
        }
    }

    private String call(String[] words) throws Exception {
        var settings = parse(words[1]);
        var atMost = Duration.ofMillis(Long.parseLong(settings.remove("atMost")));
        var atLeast = Duration.ofMillis(Long.parseLong(settings.remove("atLeast")));
        var provider = providers.computeIfAbsent(settings.toString(), key -> newProvider(settings));
        var job = new Job(provider, words[2], atMost, atLeast);
        String key = settings + job.name();
        switch (words[0]) {
            case "lock" -> {
                SimpleLock lock = job.lock(Long.parseLong(words[3]));
                if (lock == null) {
                    return "busy";
                }
                held.put(key, lock);
            }
            case "extend" -> {
                var extended = held.remove(key).extend(atMost, atLeast);
                if (extended.isEmpty()) {
                    return "lost";
                }
                held.put(key, extended.get());
            }
            case "unlock" -> held.remove(key).unlock();
            case "count" -> job.count(Path.of(words[3]), Integer.parseInt(words[4]));
            case "schedule" -> scheduled.put(
                    key, ScheduledJob.start(provider, job.name(), atMost, atLeast, Path.of(words[3])));
            case "unschedule" -> scheduled.remove(key).close();
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "ok";
    }

    public static void main(String[] arguments) {
        try {
            var peer = new ShedLockPeer();
            var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            System.out.println("ready");
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(peer.call(line.split("\t")));
            }
        } catch (Exception failure) {
            failure.printStackTrace();
        }
        System.exit(0); // the providers' threads would keep it alive
    }
}
