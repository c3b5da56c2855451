/** One client of a lock library, as one service would have it. */
record Client(Locks locks, AutoCloseable closer) {
  interface Step {
    void run() throws Exception;
  }

  record Lock(Step lock, Step unlock) {
    static Lock of(java.util.concurrent.locks.Lock lock) {
      return new Lock(lock::lock, lock::unlock);
    }
  }

  interface Locks {
    Lock named(String name);
  }
}
