import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;

/** Each time runs until the last acknowledgement. A send that fails ends the tool. */
class Produce {
  /** Sends as fast as the brokers take it, for `seconds` or until `records` are sent. */
  static Map<String, Object> flood(Clients clients) throws Exception {
    try (var producer = clients.producer()) {
      var records = new Records(clients);
      var meter = new Meter(clients.order());
      return meter.finish(flood(clients, producer, records));
    }
  }

  static int flood(Clients clients, KafkaProducer<byte[], byte[]> producer, Records records) throws Exception {
    var order = clients.order();
    Integer partition = order.has("partition") ? order.get("partition").asInt() : null;
    var failure = new AtomicReference<Exception>();
    Callback note = (metadata, error) -> {
      if (error != null) failure.set(error);
    };
    int sent = 0;
    int most = order.path("records").asInt(Integer.MAX_VALUE);
    for (long end = endOf(clients); sent < most && (sent % 100 != 0 || System.nanoTime() < end); ) {
      producer.send(records.numbered(sent++, partition), note);
    }
    producer.flush();
    if (failure.get() != null) throw failure.get();
    return sent;
  }

  /** Each of `producers` sends its next record only once the last is acknowledged. */
  static Map<String, Object> oneByOne(Clients clients) throws Exception {
    record Answer(int producer, Exception error) {}
    int count = clients.order().get("producers").asInt();
    List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();
    while (producers.size() < count) producers.add(clients.producer());
    int partitions = producers.get(0).partitionsFor(clients.topic()).size();
    var records = new Records(clients);
    var answers = new ArrayBlockingQueue<Answer>(count);
    // Each one's first record opens its connection, and is not timed.
    for (int i = 0; i < count; i++) {
      int index = i;
      producers.get(i).send(records.numbered(i, i % partitions), (metadata, error) -> answers.add(new Answer(index, error)));
    }
    producers.forEach(KafkaProducer::flush);

    var meter = new Meter(clients.order());
    long end = endOf(clients);
    int sent = count;
    for (int active = count; active > 0; ) {
      Answer answer = answers.take();
      if (answer.error() != null) throw answer.error();
      int index = answer.producer();
      if (System.nanoTime() >= end) active--;
      else producers.get(index).send(records.numbered(sent++, index % partitions), (metadata, error) -> answers.add(new Answer(index, error)));
    }
    var result = meter.finish(sent - count);
    result.put("untimedRecords", count);
    producers.forEach(KafkaProducer::close);
    return result;
  }

  /** One record to each partition. */
  static Map<String, Object> toEachPartition(Clients clients) throws Exception {
    try (var producer = clients.producer()) {
      var records = new Records(clients);
      var sends = producer.partitionsFor(clients.topic()).stream().map(info -> producer.send(records.numbered(info.partition(), info.partition()))).toList();
      for (var send : sends) send.get();
      return Map.of("records", sends.size());
    }
  }

  static long endOf(Clients clients) {
    return System.nanoTime() + (long) (clients.order().path("seconds").asDouble(3600) * 1e9);
  }
}
