// Plays the part that libraries.test.ts describes.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"clients/part"

	"github.com/IBM/sarama"
)

type printer struct{}

func (printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }
func (printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Println("consumed", string(message.Value))
		session.MarkMessage(message, "")
	}
	return nil
}

func newConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Retry.Max = 100
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Interval = 100 * time.Millisecond
	config.Consumer.Group.Heartbeat.Interval = 500 * time.Millisecond
	return config
}

func startConsumer() sarama.ConsumerGroup {
	group := part.Must(sarama.NewConsumerGroup(part.Brokers, part.Name, newConfig()))
	go func() {
		// Each rebalance, and each loss of the coordinator, ends one call.
		for !errors.Is(group.Consume(context.Background(), []string{part.Name}, printer{}), sarama.ErrClosedConsumerGroup) {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return group
}

func main() {
	name := part.Name
	creator := part.Must(sarama.NewClusterAdmin(part.Brokers, newConfig()))
	part.Check(creator.CreateTopic(name, &sarama.TopicDetail{NumPartitions: 3, ReplicationFactor: 3}, false))
	consumers := []sarama.ConsumerGroup{startConsumer(), startConsumer()}
	producer := part.Must(sarama.NewSyncProducer(part.Brokers, newConfig()))
	part.ProduceUntilTold(func(value string, partition int32) error {
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: name, Partition: partition, Value: sarama.StringEncoder(value)})
		return err
	})

	// The first would ask the dead broker too.
	admin := part.Must(sarama.NewClusterAdmin(part.Brokers, newConfig()))
	for group := range part.Must(admin.ListConsumerGroups()) {
		fmt.Println("groups", group)
	}
	fmt.Println("members", len(part.Must(admin.DescribeConsumerGroups([]string{name}))[0].Members))
	var sum int64
	for _, block := range part.Must(admin.ListConsumerGroupOffsets(name, nil)).Blocks[name] {
		sum += block.Offset
	}
	fmt.Println("offsets", sum)
	for _, consumer := range consumers {
		part.Check(consumer.Close())
	}
	part.Check(admin.DeleteConsumerGroup(name))
}
