import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ConcurrentModificationException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.springframework.integration.jdbc.lock.DefaultLockRepository;
import org.springframework.integration.jdbc.lock.JdbcLockRegistry;
import org.springframework.integration.jdbc.lock.LockRepository;
import org.springframework.integration.support.locks.LockRegistry;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * The calls of peer.py for JdbcLockRegistry 6 or 7, where KIND is `URL PREFIX REGION TTL_MS`; and
 * `renew KIND NAME` and `deleteExpired KIND NAME`. An unlock or a renewal may answer `lost`.
 */
public final class SpringJdbcPeer {
    private record Registry(DefaultLockRepository repository, JdbcLockRegistry locks) {}

    private final Map<String, Registry> registries = new HashMap<>();

    private static Registry create(String[] settings) throws Exception {
        var source = new SingleConnectionDataSource(settings[0], true);
        var repository = new DefaultLockRepository(source);
        repository.setPrefix(settings[1]);
        repository.setRegion(settings[2]);
        repository.setTransactionManager(new DataSourceTransactionManager(source));
        int ttl = Integer.parseInt(settings[3]);
        JdbcLockRegistry locks;
        try { // version 7
            locks = JdbcLockRegistry.class
                    .getConstructor(LockRepository.class, Duration.class)
                    .newInstance(repository, Duration.ofMillis(ttl));
        } catch (NoSuchMethodException version6) {
            DefaultLockRepository.class.getMethod("setTimeToLive", int.class).invoke(repository, ttl);
            locks = new JdbcLockRegistry(repository);
        }
        repository.afterPropertiesSet();
        repository.afterSingletonsInstantiated();
        locks.setIdleBetweenTries(Duration.ofMillis(5));
        return new Registry(repository, locks);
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

    private String call(String[] words) throws Exception {
        if (!registries.containsKey(words[1])) {
            registries.put(words[1], create(words[1].split(" ")));
        }
        Registry registry = registries.get(words[1]);
        Lock lock = ((LockRegistry) registry.locks()).obtain(words[2]);
        try {
            switch (words[0]) {
                case "lock" -> {
                    return lock.tryLock(Long.parseLong(words[3]), TimeUnit.MILLISECONDS) ? "ok" : "busy";
                }
                case "unlock" -> lock.unlock();
                case "renew" -> registry.locks().renewLock(words[2]);
                case "deleteExpired" -> registry.repository().deleteExpired();
                case "count" -> count(lock, Path.of(words[3]), Integer.parseInt(words[4]));
                default -> throw new IllegalArgumentException(words[0]);
            }
        } catch (ConcurrentModificationException | IllegalStateException lost) {
            return "lost";
        }
        return "ok";
    }

    public static void main(String[] arguments) throws Exception {
        var peer = new SpringJdbcPeer();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(peer.call(line.split("\t")));
        }
    }
}
