import java.util.Map;
import java.util.TimeZone;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Settings: url, table, and time, which is `db`, `jvm` or the name of a zone. */
final class JdbcProvider {
    private JdbcProvider() {}

    static LockProvider create(Map<String, String> settings) {
        var builder = JdbcTemplateLockProvider.Configuration.builder()
                .withJdbcTemplate(new JdbcTemplate(new SingleConnectionDataSource(settings.get("url"), true)))
                .withTableName(settings.get("table"));
        switch (settings.get("time")) {
            case "db" -> builder.usingDbTime();
            case "jvm" -> {}
            default -> builder.withTimeZone(TimeZone.getTimeZone(settings.get("time")));
        }
        return new JdbcTemplateLockProvider(builder.build());
    }
}
