import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** From when a record was due until a consumer has it. Timing from the send instead would hide stalls. */
class Latency {
  /** The first second opens connections and fetch sessions, and is not counted. */
  private static final long LEAD_IN_NS = 1_000_000_000;

  static Map<String, Object> measure(Clients clients, JsonNode order) throws Exception {
    String topic = order.get("topic").asText();
    long intervalNs = 1_000_000_000 / order.get("recordsPerSecond").asLong();
    long records = (LEAD_IN_NS + (long) (order.get("seconds").asDouble() * 1e9)) / intervalNs;
    try (var producer = clients.producer(order); var consumer = clients.consumer(topic)) {
      producer.partitionsFor(topic);
      long start = System.nanoTime();
      var reading = CompletableFuture.supplyAsync(() -> read(consumer, records, start + LEAD_IN_NS));
      for (long i = 0; i < records; i++) {
        long due = start + i * intervalNs;
        while (System.nanoTime() < due) LockSupport.parkNanos(due - System.nanoTime());
        byte[] value = ByteBuffer.allocate(order.get("recordBytes").asInt()).putLong(due).array();
        producer.send(new ProducerRecord<>(topic, value));
      }
      Histogram delaysNs = reading.get();
      return Map.of(
          "p50Ms", delaysNs.getValueAtPercentile(50) / 1e6,
          "p99Ms", delaysNs.getValueAtPercentile(99) / 1e6,
          "p999Ms", delaysNs.getValueAtPercentile(99.9) / 1e6);
    }
  }

  private static Histogram read(KafkaConsumer<byte[], byte[]> consumer, long expected, long countFrom) {
    var delaysNs = new Histogram(3);
    for (long seen = 0; seen < expected; ) {
      var records = consumer.poll(Duration.ofSeconds(30));
      if (records.isEmpty()) throw new IllegalStateException("read " + seen + " records of " + expected);
      long now = System.nanoTime();
      for (var record : records) {
        long due = ByteBuffer.wrap(record.value()).getLong();
        if (due >= countFrom) delaysNs.recordValue(now - due);
      }
      seen += records.count();
    }
    return delaysNs;
  }
}
