"""Plays the part that programs.ts describes."""

import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

bootstrap, name, *values = sys.argv[1:]

producer = Producer({"bootstrap.servers": bootstrap, "transactional.id": name})
producer.init_transactions()
producer.list_topics(name)
for value in values:
    producer.begin_transaction()
    producer.produce(name, value)
    producer.flush()
    if value.startswith("commit"):
        producer.commit_transaction()
    else:
        producer.abort_transaction()

consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": name, "isolation.level": "read_committed"})
consumer.assign([TopicPartition(name, 0, OFFSET_BEGINNING)])
while True:
    print(consumer.poll().value().decode(), flush=True)
