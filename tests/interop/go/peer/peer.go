// Package peer speaks the protocol of tests/interop/peer.py.
package peer

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

// Serve says "ready", and then answers each line's words until the input ends.
func Serve(answer func(words []string) string) {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(answer(strings.Split(lines.Text(), "\t")))
	}
}

// Check ends the program at an error, which the test then shows.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call that also has a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Number parses a word of a call.
func Number(word string) int {
	return Must(strconv.Atoi(word))
}

// Millis parses a word that is a number of milliseconds.
func Millis(word string) time.Duration {
	return time.Duration(Number(word)) * time.Millisecond
}

// AddOne adds to the number in a file, slowly, so that two who did it at once would lose an update.
func AddOne(path string) {
	value := Number(string(Must(os.ReadFile(path))))
	time.Sleep(time.Millisecond)
	Check(os.WriteFile(path, []byte(strconv.Itoa(value+1)), 0o600))
}
