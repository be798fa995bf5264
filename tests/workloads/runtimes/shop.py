"""Python programs that time themselves: shop.py SCENE SECONDS.

Each prints "ready", and at its end a line "truth NAME NANOSECONDS" for each thing that it has measured.
"""
import asyncio
import collections
import concurrent.futures
import hashlib
import os
import queue
import random
import sys
import threading
import time

truth = collections.Counter()
end = 0.0


def running():
    return time.monotonic() < end


def start(name, target, *arguments):
    thread = threading.Thread(target=target, name=name, args=arguments, daemon=True)
    thread.start()
    return thread


def join(threads):
    for thread in threads:
        thread.join()


class Shop:
    """Two methods wait for one lock under the same native stack, while a third holds it."""

    def __init__(self, lock):
        self.lock = lock
        self.freed = 0
        self.held = threading.Semaphore(0)
        self.served = threading.Semaphore(0)

    def check_out(self):
        began = time.monotonic_ns()
        with self.lock:  # where check_out waits
            self.note("Shop.check_out", began)

    def refund(self):
        began = time.monotonic_ns()
        with self.lock:
            self.note("Shop.refund", began)

    def restock(self, seconds):
        with self.lock:
            self.held.release()
            time.sleep(seconds)
            self.freed = time.monotonic_ns()

    def note(self, site, began):
        # After the lock is let go, a waiter may also have to wait for the GIL, or be preempted.
        truth[site] += time.monotonic_ns() - began
        truth[site + ":held"] += max(self.freed - began, 0)

    def serve(self):
        while self.held.acquire():
            random.choice([self.check_out, self.refund])()
            self.served.release()


def lock(kind=threading.Lock, least=0.02, most=0.04):
    shop = Shop(kind())
    start("the clerk at the till", shop.serve)

    def stock():
        while running():
            shop.restock(random.uniform(least, most))
            shop.served.acquire()

    join([start("stocker", stock)])


def rlock():
    lock(threading.RLock)


def blink():
    time.sleep(0.0003)


def nap():
    time.sleep(0.002)


def brief():
    """One thread sleeps in turn at two places, too briefly for most of its waits to be read."""
    while running():
        for function in (blink, blink, nap):
            began = time.monotonic_ns()
            function()
            truth[function.__name__] += time.monotonic_ns() - began


def fork():
    if os.fork() == 0:
        lock()
    else:
        os.wait()


def idle():
    """Threads that have next to nothing to do, waiting in each of the ways that are built on a lock."""
    jobs, simple_jobs = queue.Queue(), queue.SimpleQueue()
    never, changed = threading.Event(), threading.Condition()

    def on_queue():
        while True:
            jobs.get()

    def on_simple_queue():
        while True:
            simple_jobs.get()

    def on_event():
        never.wait()

    def on_condition():
        while True:
            with changed:
                changed.wait()

    def on_join():
        threads[0].join()

    waits = [on_queue, on_queue, on_simple_queue, on_simple_queue, on_event, on_condition, on_join]
    threads = []
    for wait in waits:
        threads.append(start(wait.__name__, wait))
    with concurrent.futures.ThreadPoolExecutor(3, "pool") as pool:
        while running():
            for step in (jobs.put, simple_jobs.put, lambda job: pool.submit(int)):
                step(1)
                time.sleep(0.03)
            with changed:
                changed.notify()
            time.sleep(0.03)


def crunch_numbers():
    while running():
        total = 0
        for number in range(20000):
            total += number * number


def gil():
    def answer():
        while running():
            began = time.monotonic_ns()
            time.sleep(0.001)
            truth["late"] += time.monotonic_ns() - began - 1_000_000

    join([start("cruncher", crunch_numbers), start("answerer", answer)])


def hog():
    """One call keeps the GIL for many times the interval at which its waiter asks for it."""

    def add_up():
        began = time.monotonic_ns()
        sum(range(10_000_000))
        truth["hog"] = time.monotonic_ns() - began

    def tick():
        while not truth:
            time.sleep(0.01)

    ticker = start("ticker", tick)
    time.sleep(0.3)
    add_up()
    ticker.join()


def parse():
    return sum(number * number for number in range(15000))


def render():
    total = 0
    for number in range(10000):
        total += number % 7


def sign(data=bytes(1 << 18)):
    hashlib.sha512(data).digest()


def compute():
    """Shares of the CPU that take turns faster than they are sampled."""
    while running():
        for function in random.choices([parse, render, sign], k=8):
            began = time.thread_time_ns()
            function()
            truth[function.__name__] += time.thread_time_ns() - began


def deadlock():
    first, second, both = threading.RLock(), threading.RLock(), threading.Barrier(2)

    def transfer(source, destination):
        with source:
            both.wait()
            with destination:
                pass

    start("payer", transfer, first, second)
    start("payee", transfer, second, first)
    time.sleep(end - time.monotonic())


def tasks():
    async def tick():
        while running():
            await asyncio.sleep(0.02)

    asyncio.run(tick())


if __name__ == "__main__":
    print("ready", file=sys.stderr, flush=True)
    end = time.monotonic() + float(sys.argv[2])
    globals()[sys.argv[1]]()
    for name, nanoseconds in truth.items():
        print("truth", name, nanoseconds, file=sys.stderr, flush=True)
