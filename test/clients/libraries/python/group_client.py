"""Plays the part that libraries.test.ts describes."""

import os
import sys
import threading
import traceback

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

bootstrap, name = sys.argv[1:]
common = {"bootstrap.servers": bootstrap}
stop_producing, stop_consuming = threading.Event(), threading.Event()


def say(word, value):
    os.write(1, f"{word} {value}\n".encode())


def die(failure):
    traceback.print_exception(failure.exc_value)
    os._exit(1)


def on_delivery(error, message):
    if error:
        raise KafkaException(error)
    say("acknowledged", message.value().decode())


def produce():
    producer = Producer({**common, "enable.idempotence": True, "compression.type": "zstd"})
    number = 0
    while not stop_producing.is_set():
        producer.produce(name, str(number), partition=number % 3, on_delivery=on_delivery)
        producer.flush()
        number += 1
    say("produced", "all")


def consume():
    consumer = Consumer({
        **common,
        "group.id": name,
        "auto.offset.reset": "earliest",
        "auto.commit.interval.ms": 100,
        "heartbeat.interval.ms": 500,
        "partition.assignment.strategy": "cooperative-sticky",
    })
    consumer.subscribe([name])
    while not stop_consuming.is_set():
        message = consumer.poll(0.1)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        say("consumed", message.value().decode())
    consumer.close()


threading.excepthook = die
admin = AdminClient(common)
admin.create_topics([NewTopic(name, 3, 3)])[name].result()
threads = [threading.Thread(target=work, daemon=True) for work in (produce, consume, consume)]
for thread in threads:
    thread.start()
input()
stop_producing.set()
input()

# The first would ask the dead broker too, and wait a minute for it.
admin = AdminClient(common)
listed = admin.list_consumer_groups().result()
assert not listed.errors, listed.errors
say("groups", *(group.group_id for group in listed.valid))
say("members", len(admin.describe_consumer_groups([name])[name].result().members))
offsets = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(name)])[name].result()
say("offsets", sum(each.offset for each in offsets.topic_partitions))
stop_consuming.set()
for thread in threads:
    thread.join()
admin.delete_consumer_groups([name])[name].result()
