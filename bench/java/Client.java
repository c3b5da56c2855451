import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;

/** One client of a lock library, as one service would have it. */
record Client(Locks locks, AutoCloseable closer) {
  interface Step {
    void run() throws Exception;
  }

  /** The same lock without blocking. It has one owner, whichever thread calls. */
  record AsyncLock(Supplier<CompletionStage<Void>> lock, Supplier<CompletionStage<Void>> unlock) {}

  /** The last is null unless the library has such an API. */
  record Lock(Step lock, Step unlock, AsyncLock async) {
    Lock(Step lock, Step unlock) {
      this(lock, unlock, null);
    }

    static Lock of(java.util.concurrent.locks.Lock lock) {
      return new Lock(lock::lock, lock::unlock);
    }
  }

  interface Locks {
    Lock named(String name);
  }
}
