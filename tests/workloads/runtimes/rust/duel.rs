// duel mutex|rwlock: a contended lock beside threads that idle in each of the library's ways.
// With the feature "crates" the locks are parking_lot's, and tokio's workers idle too.
#[cfg(feature = "crates")]
use parking_lot::{Condvar, Mutex, RwLock};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{mpsc, Arc, Barrier};
#[cfg(not(feature = "crates"))]
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const ROUNDS: u32 = 16;
static LEDGER: Mutex<()> = Mutex::new(());
static INDEX: RwLock<()> = RwLock::new(());
static QUEUE: Mutex<()> = Mutex::new(());
static HAS_JOB: Condvar = Condvar::new();
static HELD: AtomicU32 = AtomicU32::new(0);
static DONE: AtomicU32 = AtomicU32::new(0);

fn await_round(counter: &AtomicU32, round: u32) {
    while counter.load(SeqCst) < round {
        sleep(Duration::from_micros(500));
    }
}

#[inline(never)]
fn await_job() {
    #[cfg(feature = "crates")]
    HAS_JOB.wait(&mut QUEUE.lock());
    #[cfg(not(feature = "crates"))]
    drop(HAS_JOB.wait(QUEUE.lock().unwrap()));
}

#[inline(never)]
fn sync_ledger(round: u32) {
    let guards = (LEDGER.lock(), INDEX.write());
    HELD.store(round, SeqCst);
    sleep(Duration::from_millis(25));
    drop(guards);
    await_round(&DONE, round);
}

#[inline(never)]
fn post_entry(round: u32, mutex: bool) -> Duration {
    await_round(&HELD, round);
    let start = Instant::now();
    if mutex {
        drop(LEDGER.lock());
    } else if round % 2 == 0 {
        drop(INDEX.read());
    } else {
        drop(INDEX.write());
    }
    let waited = start.elapsed();
    DONE.store(round, SeqCst);
    waited
}

fn main() {
    let mutex = std::env::args().nth(1).as_deref() != Some("rwlock");
    #[cfg(feature = "crates")]
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_all().build().unwrap();
    let (sender, receiver) = mpsc::channel();
    let barrier = Arc::new(Barrier::new(2));
    thread::spawn(move || receiver.iter().count());
    thread::spawn(move || barrier.wait());
    thread::spawn(|| loop {
        await_job();
    });
    let parked = thread::spawn(|| loop {
        thread::park();
    });
    let holder = thread::spawn(move || {
        for round in 1..=ROUNDS {
            sync_ledger(round);
            HAS_JOB.notify_one();
            parked.thread().unpark();
            sender.send(round).unwrap();
            #[cfg(feature = "crates")]
            tokio.block_on(tokio.spawn(async { tokio::task::spawn_blocking(|| ()).await })).unwrap().unwrap();
        }
    });
    let waiter = thread::spawn(move || (1..=ROUNDS).map(|round| post_entry(round, mutex)).sum::<Duration>());
    holder.join().unwrap();
    eprintln!("waited {}", waiter.join().unwrap().as_nanos());
}
