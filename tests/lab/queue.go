package lab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// A turn is a place for a guest, held by a file lock.
type turn struct {
	place *os.File
	began time.Time
}

// handOver passes a turn from one boot to this process's next.
var handOver = make(chan turn)

func takeTurn(t testing.TB) turn {
	t.Helper()
	select {
	case kept := <-handOver:
		return kept
	default:
		return turn{queue(t), time.Now()}
	}
}

// end keeps a young turn for a moment, so that short boots in a row queue only once.
func (t turn) end() {
	if time.Since(t.began) < 2*time.Minute {
		select {
		case handOver <- t:
			return
		case <-time.After(5 * time.Second):
		}
	}
	_ = t.place.Close()
}

// queue waits for one of the host's places for a guest, and holds it until the
// file is closed. More emulated guests than processors only slow each other.
func queue(t testing.TB) *os.File {
	t.Helper()
	places, err := strconv.Atoi(cmp.Or(os.Getenv("PIEZO_LAB_GUESTS"), "2"))
	if err != nil || places < 1 {
		t.Fatal("PIEZO_LAB_GUESTS must be a positive number")
	}
	cache := filepath.Dir(need(t, folder))
	open := func(name string) *os.File {
		file, err := os.OpenFile(filepath.Join(cache, name+".lock"), os.O_CREATE|os.O_RDONLY, 0o644)
		check(t, err)
		return file
	}
	// Only the head of the queue polls, so that a test with many boots cannot starve the others.
	head := open("queue")
	defer head.Close()
	check(t, syscall.Flock(int(head.Fd()), syscall.LOCK_EX))
	for ; ; time.Sleep(200 * time.Millisecond) {
		for i := range places {
			place := open(fmt.Sprintf("guest-%d", i+1))
			if syscall.Flock(int(place.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				return place
			}
			check(t, place.Close())
		}
	}
}
