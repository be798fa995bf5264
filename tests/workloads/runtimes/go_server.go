// go_server idle|backend|pool: an HTTP server on loopback with clients of its own, which prints "ready".
// idle: a request now and then. backend: each takes 20 ms. pool: eight callers share one database connection.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

type slowDatabase struct{ driver.Conn }

func (slowDatabase) Open(string) (driver.Conn, error) { return slowDatabase{}, nil }
func (slowDatabase) Close() error                     { return nil }
func (slowDatabase) Ping(context.Context) error {
	time.Sleep(20 * time.Millisecond)
	return nil
}

//go:noinline
func fetchPrice(client *http.Client, url string) {
	if reply, err := client.Get(url); err == nil {
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

//go:noinline
func loadCart(database *sql.DB) { database.Ping() }

func repeat(count int, pause time.Duration, step func()) {
	for i := 0; i < count; i++ {
		go func() {
			for ; ; time.Sleep(pause) {
				step()
			}
		}()
	}
}

func main() {
	mode := os.Args[1]
	jobs := make(chan int)
	repeat(4, 0, func() { <-jobs })
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		jobs <- 1
		if mode == "backend" {
			time.Sleep(20 * time.Millisecond)
		}
	}))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	fetch := func() { fetchPrice(client, "http://"+listener.Addr().String()) }
	switch mode {
	case "idle":
		repeat(8, time.Hour, fetch)
		repeat(1, 500*time.Millisecond, fetch)
	case "backend":
		repeat(4, 0, fetch)
	case "pool":
		sql.Register("slow", slowDatabase{})
		database, _ := sql.Open("slow", "")
		database.SetMaxOpenConns(1)
		repeat(8, 0, func() { loadCart(database) })
	}
	time.Sleep(200 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
