// Plays the part that libraries.test.ts describes.
package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"clients/part"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func connect(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{kgo.SeedBrokers(part.Brokers...), kgo.MetadataMinAge(250 * time.Millisecond)}
	return part.Must(kgo.NewClient(append(common, options...)...))
}

func startConsumer() *kgo.Client {
	consumer := connect(
		kgo.ConsumerGroup(part.Name),
		kgo.ConsumeTopics(part.Name),
		kgo.AutoCommitInterval(100*time.Millisecond),
		kgo.HeartbeatInterval(500*time.Millisecond),
	)
	go func() {
		for {
			fetches := consumer.PollFetches(context.Background())
			if fetches.IsClientClosed() {
				return
			}
			fetches.EachRecord(func(record *kgo.Record) { fmt.Println("consumed", string(record.Value)) })
		}
	}()
	return consumer
}

func main() {
	ctx, name := context.Background(), part.Name
	producer := connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	admin := kadm.NewClient(producer)
	part.Must(admin.CreateTopic(ctx, 3, 3, nil, name))
	consumers := []*kgo.Client{startConsumer(), startConsumer()}
	part.ProduceUntilTold(func(value string, partition int32) error {
		return producer.ProduceSync(ctx, &kgo.Record{Topic: name, Partition: partition, Value: []byte(value)}).FirstErr()
	})

	fmt.Println("groups", strings.Join(part.Must(admin.ListGroups(ctx)).Groups(), ","))
	fmt.Println("members", len(part.Must(admin.DescribeGroups(ctx, name))[name].Members))
	var sum int64
	part.Must(admin.FetchOffsets(ctx, name)).Each(func(offset kadm.OffsetResponse) { sum += offset.At })
	fmt.Println("offsets", sum)
	for _, consumer := range consumers {
		consumer.Close()
	}
	part.Check(part.Must(admin.DeleteGroup(ctx, name)).Err)
}
