import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Map;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.MapPropertySource;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A Spring application with one job, which each second appends `java UNIX_MS` to a file. */
public class ScheduledJob {
    private final Path runs;

    @Configuration
    @EnableScheduling
    @EnableSchedulerLock(defaultLockAtMostFor = "1m")
    static class Application {}

    ScheduledJob(Path runs) {
        this.runs = runs;
    }

    @Scheduled(cron = "* * * * * *")
    @SchedulerLock(name = "${name}", lockAtMostFor = "${atMost}", lockAtLeastFor = "${atLeast}")
    public void run() throws IOException {
        String line = "java " + System.currentTimeMillis() + "\n";
        Files.writeString(runs, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    static AutoCloseable start(
            LockProvider provider, String name, Duration atMost, Duration atLeast, Path runs) {
        var context = new AnnotationConfigApplicationContext();
        Map<String, Object> properties =
                Map.of("name", name, "atMost", atMost.toString(), "atLeast", atLeast.toString());
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("job", properties));
        context.register(Application.class);
        context.registerBean(LockProvider.class, () -> provider);
        context.registerBean(ScheduledJob.class, () -> new ScheduledJob(runs));
        context.refresh();
        return context;
    }
}
