import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryOneTime;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.TransportMode;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.jdbc.lock.DefaultLockRepository;
import org.springframework.integration.jdbc.lock.JdbcLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/** Sets up each peer. Whatever is not set here is the peer's default. */
final class Peers {
  private static final int DEFAULT_POOL = 64;
  private static final long OWNER = 1; // what Redisson's async calls take for a thread's id

  static Client open(String library, URI url) throws Exception {
    return switch (library) {
      case "redisson" -> redisson(url, DEFAULT_POOL, Peers::plain);
      case "redisson-fair" -> redisson(url, DEFAULT_POOL, Peers::fair);
      case "redisson-lease" -> redisson(url, DEFAULT_POOL, Peers::withoutWatchdog);
      case "redisson-small-pool" -> redisson(url, 16, Peers::plain);
      case "spring-spin" -> springRedis(url, RedisLockType.SPIN_LOCK);
      case "spring-pubsub" -> springRedis(url, RedisLockType.PUB_SUB_LOCK);
      case "spring-jdbc" -> springJdbc(url);
      case "curator" -> curator(url);
      default -> throw new IllegalArgumentException(library);
    };
  }

  private static Client.Lock plain(RedissonClient client, String name) {
    var lock = client.getLock(name);
    var async = new Client.AsyncLock(() -> lock.lockAsync(OWNER), () -> lock.unlockAsync(OWNER));
    return new Client.Lock(lock::lock, lock::unlock, async);
  }

  private static Client.Lock fair(RedissonClient client, String name) {
    return Client.Lock.of(client.getFairLock(name));
  }

  private static Client.Lock withoutWatchdog(RedissonClient client, String name) {
    var lock = client.getLock(name);
    var async =
        new Client.AsyncLock(
            () -> lock.lockAsync(30, TimeUnit.SECONDS, OWNER), () -> lock.unlockAsync(OWNER));
    return new Client.Lock(() -> lock.lock(30, TimeUnit.SECONDS), lock::unlock, async);
  }

  private static Client redisson(
      URI url, int pool, BiFunction<RedissonClient, String, Client.Lock> locks) {
    var config = new Config();
    config.setUseScriptCache(true);
    config.setTransportMode(TransportMode.EPOLL);
    config.setNettyThreads(Runtime.getRuntime().availableProcessors()); // faster than its 32
    var server = config.useSingleServer().setAddress(url.toString()).setConnectionPoolSize(pool);
    server.setConnectionMinimumIdleSize(Math.min(pool, server.getConnectionMinimumIdleSize()));
    var client = Redisson.create(config);
    return new Client(
        name -> locks.apply(client, name), () -> client.shutdown(0, 1, TimeUnit.SECONDS));
  }

  /** Lettuce takes the native transport by itself, since that is on the class path. */
  private static Client springRedis(URI url, RedisLockType type) {
    var connections = new LettuceConnectionFactory(url.getHost(), url.getPort());
    connections.afterPropertiesSet();
    var registry = new RedisLockRegistry(connections, "spring");
    registry.setRedisLockType(type);
    return new Client(
        name -> Client.Lock.of(registry.obtain(name)),
        () -> {
          registry.destroy();
          connections.destroy();
        });
  }

  private static Client springJdbc(URI url) {
    var pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getPath());
    pool.setUsername(url.getUserInfo());
    var schema = new ClassPathResource("org/springframework/integration/jdbc/schema-postgresql.sql");
    new ResourceDatabasePopulator(true, true, null, schema).execute(pool);

    var repository = new DefaultLockRepository(pool);
    repository.setTransactionManager(new DataSourceTransactionManager(pool));
    repository.setInsertQuery(repository.getInsertQuery() + " ON CONFLICT DO NOTHING");
    repository.afterPropertiesSet();
    repository.afterSingletonsInstantiated();
    var registry = new JdbcLockRegistry(repository);
    return new Client(name -> Client.Lock.of(registry.obtain(name)), pool);
  }

  private static Client curator(URI url) throws InterruptedException {
    var client = CuratorFrameworkFactory.newClient(url.getAuthority(), new RetryOneTime(100));
    client.start();
    client.blockUntilConnected();
    return new Client(
        name -> {
          var mutex = new InterProcessMutex(client, "/curator/" + name);
          return new Client.Lock(mutex::acquire, mutex::release);
        },
        client);
  }
}
