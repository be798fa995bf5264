// Sleeps and computes in C, on the system stack, and prints "ready".
package main

/*
#include <unistd.h>
static void nap(void) { usleep(150000); }
static void spin(void) { for (volatile int i = 0; i < 3000000; i++) {} }
*/
import "C"
import "time"

//go:noinline
func napInC() { C.nap() }

//go:noinline
func spinInC() { C.spin() }

func main() {
	go func() {
		for {
			napInC()
		}
	}()
	println("ready")
	for {
		spinInC()
		time.Sleep(10 * time.Millisecond)
	}
}
