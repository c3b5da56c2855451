import java.util.List;
import java.util.Map;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.redis.spring.RedisLockProvider;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Settings: port; and, if they are not to be ShedLock's defaults, the builder's, and cluster. */
final class RedisProvider {
    private RedisProvider() {}

    static LockProvider create(Map<String, String> settings) {
        int port = Integer.parseInt(settings.get("port"));
        var connections = Boolean.parseBoolean(settings.get("cluster"))
                ? new LettuceConnectionFactory(new RedisClusterConfiguration(List.of("127.0.0.1:" + port)))
                : new LettuceConnectionFactory("127.0.0.1", port);
        connections.afterPropertiesSet();
        var builder = new RedisLockProvider.Builder(connections);
        settings.forEach((key, value) -> {
            switch (key) {
                case "keyPrefix" -> builder.keyPrefix(value);
                case "environment" -> builder.environment(value);
                case "safeUpdate" -> builder.safeUpdate(Boolean.parseBoolean(value));
                default -> {}
            }
        });
        return builder.build();
    }
}
