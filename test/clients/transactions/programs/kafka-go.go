// Plays the reading half of the part that programs.ts describes. The library writes no transactions.
package main

import (
	"context"
	"fmt"
	"time"

	"clients/part"

	"github.com/segmentio/kafka-go"
)

func main() {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:        part.Brokers,
		Topic:          part.Name,
		IsolationLevel: kafka.ReadCommitted,
		MaxWait:        400 * time.Millisecond,
	})
	for {
		message := part.Must(reader.ReadMessage(context.Background()))
		// It hands markers over like records. Their keys begin with the version, which is 0.
		if len(message.Key) == 0 || message.Key[0] != 0 {
			fmt.Println(string(message.Value))
		}
	}
}
