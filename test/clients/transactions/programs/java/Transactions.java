import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Plays the part that programs.ts describes. */
public class Transactions {
  public static void main(String[] args) throws Exception {
    String name = args[1];
    List<String> values = List.of(args).subList(2, args.length);
    Map<String, Object> writing = Map.of("bootstrap.servers", args[0], "transactional.id", name);
    try (var producer = new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      for (String value : values) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, value)).get();
        if (value.startsWith("commit")) producer.commitTransaction();
        else producer.abortTransaction();
      }
    }
    Map<String, Object> reading =
        Map.of("bootstrap.servers", args[0], "isolation.level", "read_committed", "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(new TopicPartition(name, 0)));
      while (true) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) System.out.println(record.value());
      }
    }
  }
}
