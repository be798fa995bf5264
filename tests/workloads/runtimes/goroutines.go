// goroutines MODE [IDLE]: waits in one way, beside IDLE idle goroutines, and prints "ready". At SIGTERM it prints
// how many goroutines were waiting for the ledger on average, by their own clocks, for each function, and its
// steps for each second on a CPU.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	ledger                   sync.Mutex
	index                    sync.RWMutex
	batch                    sync.WaitGroup
	checkOutWait, refundWait int64
	keptOpen                 []*os.File
	steps                    int64
)

func repeat(count int, step func()) {
	for i := 0; i < count; i++ {
		go func() {
			for {
				step()
			}
		}()
	}
}

//go:noinline
func refresh() {
	ledger.Lock()
	time.Sleep(31 * time.Millisecond)
	ledger.Unlock()
	time.Sleep(13 * time.Millisecond)
}

//go:noinline
func checkOut() {
	began := time.Now()
	ledger.Lock() // the line that waits
	atomic.AddInt64(&checkOutWait, int64(time.Since(began)))
	ledger.Unlock()
	time.Sleep(3 * time.Millisecond)
}

//go:noinline
func refund() {
	began := time.Now()
	ledger.Lock()
	atomic.AddInt64(&refundWait, int64(time.Since(began)))
	ledger.Unlock()
	time.Sleep(7 * time.Millisecond)
}

//go:noinline
func commit(file *os.File, page []byte) {
	ledger.Lock()
	file.WriteAt(page, 0)
	file.Sync()
	ledger.Unlock()
}

//go:noinline
func submit[Job any](jobs chan Job, job Job) { jobs <- job }

//go:noinline
func work(jobs chan int) { <-jobs }

//go:noinline
func watchClock() {
	for began := time.Now(); time.Since(began) < time.Millisecond; {
	}
	time.Sleep(time.Millisecond)
}

func step() {
	ledger.Lock()
	for i := 0; i < 2000; i++ {
		atomic.LoadInt64(&steps)
	}
	atomic.AddInt64(&steps, 1)
	ledger.Unlock()
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func search()  { index.RLock() }
func reindex() { index.Lock() }
func collect() { batch.Wait() }
func choose(a, b chan int) {
	select {
	case <-a:
	case <-b:
	}
}
func awaitTurn(turn *sync.Cond) {
	turn.L.Lock()
	turn.Wait()
}
func listen(pipe *os.File) { pipe.Read(make([]byte, 1)) }
func report(pipe *os.File) { pipe.Write(make([]byte, 1<<20)) }

// Each of these waits for good.
func waitInEveryWay() {
	full, empty := make(chan int), make(chan int)
	silent, unwritten, _ := os.Pipe()
	unread, clogged, _ := os.Pipe()
	keptOpen = []*os.File{unwritten, unread}
	fmt.Printf("ledger %p\nindex %p\nbatch %p\nfull %p\nempty %p\n", &ledger, &index, &batch, full, empty)
	ledger.Lock()
	index.RLock()
	batch.Add(1)
	repeat(3, checkOut)
	repeat(2, reindex)
	for index.TryRLock() {
		index.RUnlock()
		time.Sleep(time.Millisecond)
	}
	repeat(4, search)
	repeat(1, collect)
	repeat(5, func() { submit(full, 1) })
	repeat(6, func() { work(empty) })
	repeat(1, func() { choose(make(chan int), make(chan int)) })
	repeat(1, func() { awaitTurn(sync.NewCond(new(sync.Mutex))) })
	repeat(1, func() { listen(silent) })
	repeat(3, func() { report(clogged) })
}

func start(mode string) {
	jobs := make(chan int)
	switch mode {
	case "mutex":
		repeat(1, refresh)
		repeat(20, checkOut)
		repeat(5, refund)
	case "channel":
		repeat(1, func() { work(jobs); time.Sleep(20 * time.Millisecond) })
		repeat(20, func() { submit(jobs, 1) })
	case "fsync":
		file, _ := os.Create("ledger.dat")
		repeat(8, func() { commit(file, make([]byte, 256<<10)) })
	case "clock":
		repeat(1, watchClock)
	case "busy":
		repeat(8, func() { submit(jobs, 1) })
		repeat(8, func() { work(jobs); step() })
	case "every":
		waitInEveryWay()
	}
}

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	if len(os.Args) > 2 {
		idle, _ := strconv.Atoi(os.Args[2])
		none := make(chan int)
		repeat(idle, func() { work(none) })
	}
	start(os.Args[1])
	time.Sleep(200 * time.Millisecond)
	atomic.StoreInt64(&checkOutWait, 0)
	atomic.StoreInt64(&refundWait, 0)
	atomic.StoreInt64(&steps, 0)
	began, cpu := time.Now(), cpuSeconds()
	fmt.Println("ready")
	<-stop
	mean := func(wait *int64) float64 { return float64(atomic.LoadInt64(wait)) / float64(time.Since(began)) }
	fmt.Printf("main.checkOut %f\nmain.refund %f\n", mean(&checkOutWait), mean(&refundWait))
	fmt.Printf("steps %f\n", float64(atomic.LoadInt64(&steps))/(cpuSeconds()-cpu))
}
