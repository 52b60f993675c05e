// Plays the part that programs.ts describes.
package main

import (
	"fmt"
	"os"
	"strings"

	"clients/part"

	"github.com/IBM/sarama"
)

func main() {
	config := sarama.NewConfig()
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 100
	config.Producer.Transaction.ID = part.Name
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	producer := part.Must(sarama.NewSyncProducer(part.Brokers, config))
	for _, value := range os.Args[3:] {
		part.Check(producer.BeginTxn())
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: part.Name, Value: sarama.StringEncoder(value)})
		part.Check(err)
		if strings.HasPrefix(value, "commit") {
			part.Check(producer.CommitTxn())
		} else {
			part.Check(producer.AbortTxn())
		}
	}
	consumer := part.Must(sarama.NewConsumer(part.Brokers, config))
	for message := range part.Must(consumer.ConsumePartition(part.Name, 0, sarama.OffsetOldest)).Messages() {
		fmt.Println(string(message.Value))
	}
}
