// Planted incidents for the Java tests: java com.example.Shop MODE. Some end by themselves and print what they
// measured; the others print "ready" and go on for a minute.
package com.example;

import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.*;
import java.util.function.LongUnaryOperator;

public class Shop {
  static final class Inventory {}

  static final Inventory inventory = new Inventory();
  static final ReentrantLock till = new ReentrantLock();
  static final ReentrantReadWriteLock prices = new ReentrantReadWriteLock();
  static final AtomicLong waited = new AtomicLong();
  static final AtomicLong waits = new AtomicLong();
  static volatile boolean closed;
  static volatile long sum;

  interface Job {
    void run() throws Exception;
  }

  static Thread start(String name, Job job) {
    Thread thread = new Thread(() -> {
      try {
        while (!closed) job.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  static void stayOpen() throws Exception {
    Thread.sleep(200);
    System.out.println("ready");
    Thread.sleep(60_000);
  }

  // Locks. A null one stands for the inventory's monitor.

  static void reloadPrices(Lock lock) throws Exception {
    if (lock == null) {
      synchronized (inventory) {
        Thread.sleep(80);
      }
      return;
    }
    lock.lock();
    Thread.sleep(80);
    lock.unlock();
  }

  static void checkOut(Lock lock) {
    long began = System.nanoTime();
    long time;
    if (lock == null) {
      synchronized (inventory) { // the monitor's line
        time = System.nanoTime() - began;
      }
    } else {
      lock.lock(); // the lock's line
      time = System.nanoTime() - began;
      lock.unlock();
    }
    waited.addAndGet(time);
    if (time > 1_000_000) waits.incrementAndGet();
  }

  static void handleRequest(Lock lock) throws Exception {
    checkOut(lock);
    Thread.sleep(20);
  }

  static void contend(Lock held, Lock wanted) throws Exception {
    List<Thread> handlers = new ArrayList<>();
    for (int i = 0; i < 3; i++) handlers.add(start("http-request-handler-" + i, () -> handleRequest(wanted)));
    for (int round = 0; round < 15; round++) {
      reloadPrices(held);
      Thread.sleep(10);
    }
    closed = true;
    for (Thread handler : handlers) handler.join();
    System.out.println(waited + " " + waits);
  }

  static void deadlock() throws Exception {
    CyclicBarrier allHoldOne = new CyclicBarrier(3);
    start("restocking-the-shelves", () -> {
      synchronized (inventory) {
        allHoldOne.await();
        till.lock();
      }
    });
    start("counting-the-takings", () -> {
      till.lock();
      allHoldOne.await();
      prices.writeLock().lock();
    });
    start("changing-the-prices", () -> {
      prices.writeLock().lock();
      allHoldOne.await();
      checkOut(null);
    });
    stayOpen();
  }

  // Waits that are no locks.

  static void awaitDelivery(Object bell) throws Exception {
    synchronized (bell) {
      bell.wait();
    }
  }

  static void descend(int depth) throws Exception {
    if (depth == 0) Thread.sleep(20);
    else descend(depth - 1);
  }

  static void idle() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(3);
    BlockingQueue<Object> orders = new LinkedBlockingQueue<>();
    Object bell = new Object();
    java.nio.channels.Selector selector = java.nio.channels.Selector.open();
    start("order-taker", orders::take);
    start("storeman-\u00e9\u20ac", () -> awaitDelivery(bell));
    start("doorman", selector::select);
    start("diver", () -> descend(400));
    start("clock", () -> {
      Thread.sleep(50);
      pool.execute(() -> {});
      orders.add(bell);
      synchronized (bell) {
        bell.notifyAll();
      }
    });
    stayOpen();
  }

  static Object slowQuery() throws Exception {
    Thread.sleep(20);
    return null;
  }

  static void askDatabase(ExecutorService pool) throws Exception {
    pool.submit(Shop::slowQuery).get();
  }

  static void pool() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(2);
    for (int i = 0; i < 8; i++) start("http-request-handler-" + i, () -> askDatabase(pool));
    stayOpen();
  }

  static void virtual() throws Exception {
    ExecutorService tasks = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    start("caller", () -> askDatabase(tasks));
    stayOpen();
  }

  // Two sites at one depth of the stack, whose waits are too many to unwind them all.

  static void shortPause() {
    LockSupport.parkNanos(10_000);
  }

  static void longPause() {
    LockSupport.parkNanos(150_000);
  }

  static void hurry() {
    Random random = new Random(1);
    long[] times = new long[2];
    for (int round = 0; round < 12_000; round++) {
      int which = random.nextInt(2);
      long began = System.nanoTime();
      if (which == 0) shortPause();
      else longPause();
      times[which] += System.nanoTime() - began;
    }
    System.out.println(times[0] + " " + times[1]);
  }

  /** For the benchmark: a fixed number of short jobs, each handed to a pool and awaited. */
  static void trade() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(2);
    long began = 0;
    for (int job = -10_000; job < 50_000; job++) {
      if (job == 0) began = processTime();
      pool.submit(() -> compute(2)).get();
    }
    System.out.println(processTime() - began);
  }

  static long processTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  // The collector.

  static void fillCache(Object[] cache, Random random) {
    for (int i = 0; i < 2_000_000; i++) cache[random.nextInt(cache.length)] = new byte[48];
  }

  static void collect() throws Exception {
    for (int i = 0; i < 3; i++) start("http-request-handler-" + i, () -> Thread.sleep(2));
    fillCache(new Object[200_000], new Random(1));
    Thread.sleep(300);
  }

  // Time on the CPU.

  static long stir(long value, int rounds) {
    for (int i = 0; i < rounds; i++) value = value * 6364136223846793005L + (value >>> 29);
    return value;
  }

  static long price(long value) {
    return stir(value, 6000);
  }

  static long tax(long value) {
    return stir(value, 3000);
  }

  static long wrap(long value) {
    return stir(value, 1000);
  }

  static void compute(int rounds) {
    for (int round = 0; round < rounds; round++) sum = wrap(tax(price(sum + round)));
  }

  /** Nearly all of its time is in prologues, epilogues and stubs. */
  static long dispatch(LongUnaryOperator[] steps, long[] from, long[] to) {
    long value = 0;
    for (int i = 0; i < 1000; i++) {
      value = steps[i & 3].applyAsLong(value);
      if (i % 64 == 0) System.arraycopy(from, 0, to, 0, from.length);
    }
    return value;
  }

  static void calls() throws Exception {
    LongUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
    long[] from = new long[500];
    long[] to = new long[500];
    start("caller", () -> sum = dispatch(steps, from, to));
    stayOpen();
  }

  /** Copied under other numbers, each copy in a loader of its own, which is soon dropped. */
  public static final class Offer0000 implements Runnable {
    public void run() {
      for (int i = 0; i < 4000; i++) apply(i);
    }

    static long apply(long value) {
      for (int i = 0; i < 500; i++) value = value * 31 + (value >>> 7);
      return total = value;
    }

    static long total;
  }

  static void evenOffer(Runnable offer) {
    offer.run();
  }

  static void oddOffer(Runnable offer) {
    offer.run();
  }

  static void unload() throws Exception {
    String model = new String(Shop.class.getResourceAsStream("Shop$Offer0000.class").readAllBytes(), StandardCharsets.ISO_8859_1);
    AtomicLong count = new AtomicLong();
    // A class outlives its last use by a while, as its samples are named a moment after they are taken.
    Runnable[] latest = new Runnable[60];
    start("caller", () -> {
      long number = count.incrementAndGet() % 10_000;
      byte[] bytes = model.replace("Offer0000", String.format("Offer%04d", number)).getBytes(StandardCharsets.ISO_8859_1);
      Class<?> copy = new ClassLoader() {
        Class<?> define() {
          return defineClass(null, bytes, 0, bytes.length);
        }
      }.define();
      Runnable offer = (Runnable) copy.getConstructor().newInstance();
      latest[(int) number % latest.length] = offer;
      if (number % 2 == 0) evenOffer(offer);
      else oddOffer(offer);
      if (number % 11 == 0) System.gc();
    });
    stayOpen();
  }

  public static void main(String[] words) throws Exception {
    switch (words[0]) {
      case "monitor": contend(null, null); break;
      case "reentrant": contend(till, till); break;
      case "read": contend(prices.writeLock(), prices.readLock()); break;
      case "write": contend(prices.readLock(), prices.writeLock()); break;
      case "deadlock": deadlock(); break;
      case "idle": idle(); break;
      case "pool": pool(); break;
      case "virtual": virtual(); break;
      case "hurry": hurry(); break;
      case "trade": trade(); break;
      case "collect": collect(); break;
      case "compute": compute(Integer.parseInt(words[1])); break;
      case "calls": calls(); break;
      case "unload": unload(); break;
      default: throw new IllegalArgumentException(words[0]);
    }
    System.exit(0);
  }
}
