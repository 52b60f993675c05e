"""Plays the part that consumer-protocol.test.ts describes."""

import os
import sys
import threading
import traceback

from confluent_kafka import Consumer, KafkaException

bootstrap, topic = sys.argv[1:]
CLASSIC_ASSIGNORS = {"eager": "range", "cooperative": "cooperative-sticky"}
running = set()


def consume(name, kind):
    def say(word, values):
        os.write(1, "".join(f"{word} {name} {value}\n" for value in values).encode())

    config = {"bootstrap.servers": bootstrap, "group.id": topic, "auto.offset.reset": "earliest", "auto.commit.interval.ms": 100}
    if kind in CLASSIC_ASSIGNORS:
        config |= {"heartbeat.interval.ms": 200, "partition.assignment.strategy": CLASSIC_ASSIGNORS[kind]}
    else:
        config |= {"group.protocol": "consumer"}
    consumer = Consumer(config)
    try:
        consumer.subscribe(
            [f"^{topic}.*" if kind == "regex" else topic],
            on_assign=lambda _, partitions: say("assigned", (each.partition for each in partitions)),
            on_revoke=lambda _, partitions: say("revoked", (each.partition for each in partitions)),
        )
        while name in running:
            for message in consumer.consume(100, 0.1):
                if message.error():
                    raise KafkaException(message.error())
                say("consumed", [message.value().decode()])
        consumer.close()
    except Exception:
        traceback.print_exc()
        os._exit(1)


threads = []
for order in sys.stdin:
    verb, *member = order.split()
    if verb == "stop":
        running.remove(member[0])
    else:
        running.add(member[0])
        threads.append(threading.Thread(target=consume, args=member))
        threads[-1].start()
for thread in threads:
    thread.join()
