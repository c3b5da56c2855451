import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** One run of a workload of bench/README.md. It follows c/workloads.c step by step. */
final class Workloads {
  private interface Body {
    void run(int thread) throws Exception;
  }

  private static final long[] WAITS = new long[4_000_000];

  private final List<Client> clients;
  private final long lengthNanos;
  private final AtomicInteger grants = new AtomicInteger();
  private final AtomicLong errors = new AtomicLong();
  private volatile long end;

  Workloads(List<Client> clients, int ms) {
    this.clients = clients;
    this.lengthNanos = ms * 1_000_000L;
  }

  String load(int threads, int names, int workMicros) throws InterruptedException {
    var counters = new AtomicLongArray(names);
    var inTime = new AtomicLong();
    var start = new CyclicBarrier(threads, () -> end = System.nanoTime() + lengthNanos);
    runThreads(
        threads,
        thread -> {
          int name = thread % names;
          var lock = lockFor(thread, name);
          long ownInTime = 0;
          start.await();
          for (long asked; (asked = System.nanoTime()) < end; ) {
            lock.lock().run();
            long granted = System.nanoTime();
            long seen = counters.get(name);
            spin(workMicros * 1000L);
            counters.set(name, seen + 1);
            lock.unlock().run();
            ownInTime += granted < end ? 1 : 0;
            addWait(granted - asked);
          }
          inTime.addAndGet(ownInTime);
        });
    errors.addAndGet(grants.get());
    for (int name = 0; name < names; name++) {
      errors.addAndGet(-counters.get(name));
    }
    return "in_time=" + inTime + " " + reply();
  }

  String flight(int slots) throws InterruptedException {
    var locks = new ArrayList<Client.AsyncLock>();
    for (int i = 0; i < slots; i++) {
      locks.add(lockFor(0, i).async());
    }
    var inFlight = new CountDownLatch(slots);
    long start = System.nanoTime();
    end = start + lengthNanos;
    locks.forEach(lock -> lockAndUnlock(lock, inFlight));
    inFlight.await();
    return "grants=%s elapsed_ns=%s".formatted(grants, System.nanoTime() - start);
  }

  /** Each step starts on the library's thread that completed the one before. */
  private void lockAndUnlock(Client.AsyncLock lock, CountDownLatch inFlight) {
    lock.lock()
        .get()
        .thenCompose(granted -> lock.unlock().get())
        .thenRun(
            () -> {
              grants.incrementAndGet();
              if (System.nanoTime() < end) {
                lockAndUnlock(lock, inFlight);
              } else {
                inFlight.countDown();
              }
            })
        .exceptionally(Driver::exit);
  }

  String handover(int holdMicros) throws InterruptedException {
    Semaphore[] mayAsk = {new Semaphore(1), new Semaphore(0)};
    var releasedAt = new AtomicLong();
    var over = new AtomicBoolean();
    end = System.nanoTime() + lengthNanos;
    runThreads(
        2,
        thread -> {
          var lock = lockFor(thread, 0);
          for (boolean first = thread == 0, last = false; !last; first = false) {
            mayAsk[thread].acquire();
            if (over.get()) {
              return;
            }
            lock.lock().run();
            long granted = System.nanoTime();
            long released = releasedAt.getAndSet(0);
            if (!first) {
              errors.addAndGet(released == 0 ? 1 : 0);
              addWait(granted - released);
            }
            last = !first && granted >= end;
            over.set(last);
            mayAsk[1 - thread].release();
            sleep(holdMicros * 1000L);
            releasedAt.set(System.nanoTime());
            lock.unlock().run();
          }
        });
    return reply();
  }

  private Client.Lock lockFor(int thread, int name) {
    return clients.get(thread % clients.size()).locks().named("bench-" + name);
  }

  private void addWait(long nanos) {
    WAITS[grants.getAndIncrement()] = nanos;
  }

  private String reply() {
    int count = grants.get();
    Arrays.sort(WAITS, 0, count);
    return "errors=%s grants=%s p50_ns=%s p99_ns=%s"
        .formatted(errors, count, WAITS[count / 2], WAITS[count * 99 / 100]);
  }

  private static void spin(long nanos) {
    for (long until = System.nanoTime() + nanos; nanos > 0 && System.nanoTime() < until; ) {}
  }

  private static void sleep(long nanos) {
    for (long until = System.nanoTime() + nanos, left; (left = until - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(left);
    }
  }

  private static void runThreads(int count, Body body) throws InterruptedException {
    var threads = new ArrayList<Thread>();
    for (int i = 0; i < count; i++) {
      int index = i;
      threads.add(new Thread(() -> Driver.orExit(() -> body.run(index))));
    }
    threads.forEach(Thread::start);
    for (var thread : threads) {
      thread.join();
    }
  }
}
