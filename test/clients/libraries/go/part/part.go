// Package part holds what the Go clients share of the part that libraries.test.ts describes.
package part

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

var (
	Brokers = strings.Split(os.Args[1], ",")
	Name    = os.Args[2]
)

func Check(err error) {
	if err != nil {
		panic(err)
	}
}

func Must[Value any](value Value, err error) Value {
	Check(err)
	return value
}

// ProduceUntilTold sends one number after another until the first order comes, and returns at the second.
func ProduceUntilTold(send func(value string, partition int32) error) {
	orders := bufio.NewScanner(os.Stdin)
	var told atomic.Bool
	go func() {
		orders.Scan()
		told.Store(true)
	}()
	for number := 0; !told.Load(); number++ {
		Check(send(strconv.Itoa(number), int32(number%3)))
		fmt.Println("acknowledged", number)
	}
	fmt.Println("produced all")
	orders.Scan()
}
