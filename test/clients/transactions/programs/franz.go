// Plays the part that programs.ts describes.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"clients/part"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	ctx, seeds := context.Background(), kgo.SeedBrokers(part.Brokers...)
	producer := part.Must(kgo.NewClient(seeds, kgo.TransactionalID(part.Name), kgo.DefaultProduceTopic(part.Name)))
	for _, value := range os.Args[3:] {
		part.Check(producer.BeginTransaction())
		part.Check(producer.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr())
		part.Check(producer.EndTransaction(ctx, kgo.TransactionEndTry(strings.HasPrefix(value, "commit"))))
	}
	committed := kgo.FetchIsolationLevel(kgo.ReadCommitted())
	consumer := part.Must(kgo.NewClient(seeds, kgo.ConsumeTopics(part.Name), committed, kgo.FetchMaxWait(300*time.Millisecond)))
	for {
		fetches := consumer.PollFetches(ctx)
		part.Check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { fmt.Println(string(record.Value)) })
	}
}
