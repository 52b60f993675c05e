import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;

class Throughput {
  /** Sends as fast as the brokers take it. The time runs until the last acknowledgement. */
  static Map<String, Object> produce(Clients clients, JsonNode order) {
    String topic = order.get("topic").asText();
    byte[] value = new byte[order.get("recordBytes").asInt()];
    new Random(1).nextBytes(value);
    var acknowledged = new AtomicLong();
    var failed = new AtomicLong();
    Callback count = (metadata, error) -> (error == null ? acknowledged : failed).incrementAndGet();
    try (var producer = clients.producer(order)) {
      producer.partitionsFor(topic);
      long start = System.nanoTime();
      long end = start + (long) (order.get("seconds").asDouble() * 1e9);
      while (System.nanoTime() < end) {
        for (int i = 0; i < 100; i++) producer.send(new ProducerRecord<>(topic, value), count);
      }
      producer.flush();
      return Map.of("records", acknowledged.get(), "failed", failed.get(), "seconds", (System.nanoTime() - start) / 1e9);
    }
  }

  /** Reads the topic's `records` from the beginning, again and again until `seconds` have passed. */
  static Map<String, Object> consume(Clients clients, JsonNode order) {
    long expected = order.get("records").asLong();
    long total = 0;
    try (var consumer = clients.consumer(order.get("topic").asText())) {
      long start = System.nanoTime();
      do {
        consumer.seekToBeginning(consumer.assignment());
        long records = 0;
        while (records < expected) {
          int count = consumer.poll(Duration.ofSeconds(30)).count();
          if (count == 0) break;
          records += count;
        }
        if (records != expected) throw new IllegalStateException("read " + records + " records of " + expected);
        total += records;
      } while (System.nanoTime() - start < order.get("seconds").asDouble() * 1e9);
      return Map.of("records", total, "seconds", (System.nanoTime() - start) / 1e9);
    }
  }
}
