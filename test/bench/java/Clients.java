import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Makes the clients for one order. */
record Clients(JsonNode order) {
  String topic() {
    return order.get("topic").asText();
  }

  Admin admin() {
    return Admin.create(settings(Map.of("request.timeout.ms", 300_000, "default.api.timeout.ms", 300_000)));
  }

  /** Idempotent and acks=all, with the order's `producer` settings. It already knows the topic. */
  KafkaProducer<byte[], byte[]> producer() {
    var settings = settings(Map.of("acks", "all", "enable.idempotence", true));
    settings.putAll(strings(order.path("producer")));
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    producer.partitionsFor(topic());
    return producer;
  }

  /** Assigned to all of the topic, at its beginning. */
  KafkaConsumer<byte[], byte[]> consumer() {
    var consumer = newConsumer(Map.of());
    List<TopicPartition> partitions =
        consumer.partitionsFor(topic()).stream().map(info -> new TopicPartition(topic(), info.partition())).toList();
    consumer.assign(partitions);
    consumer.seekToBeginning(partitions);
    partitions.forEach(consumer::position);
    return consumer;
  }

  KafkaConsumer<byte[], byte[]> member(String group) {
    // A fetch that waited at the end of the topic would hold up the next pass.
    var consumer = newConsumer(Map.of("group.id", group, "auto.offset.reset", "earliest", "fetch.max.wait.ms", 10));
    consumer.subscribe(List.of(topic()));
    return consumer;
  }

  static Map<String, String> strings(JsonNode object) {
    Map<String, String> strings = new HashMap<>();
    object.properties().forEach(entry -> strings.put(entry.getKey(), entry.getValue().asText()));
    return strings;
  }

  private KafkaConsumer<byte[], byte[]> newConsumer(Map<String, Object> own) {
    var settings = settings(Map.of("receive.buffer.bytes", -1, "max.poll.records", 5000));
    settings.putAll(own);
    return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private Map<String, Object> settings(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(own);
    settings.put("bootstrap.servers", order.get("bootstrap").asText());
    return settings;
  }
}
