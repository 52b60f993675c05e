import java.io.FileReader;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** RoundTrips TOPIC FILE...: with each file's settings, writes a record and reads it in a group. Prints a line each. */
public class RoundTrips {
  public static void main(String[] args) throws Exception {
    for (String file : List.of(args).subList(1, args.length)) {
      var settings = new Properties();
      try (var reader = new FileReader(file)) {
        settings.load(reader);
        roundTrip(settings, args[0], file);
        System.out.println("ok");
      } catch (ExecutionException | KafkaException error) {
        Throwable cause = error;
        while (cause.getCause() instanceof KafkaException) cause = cause.getCause();
        System.out.println(cause.getClass().getSimpleName());
      }
    }
  }

  static void roundTrip(Properties settings, String topic, String value) throws Exception {
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.send(new ProducerRecord<>(topic, value)).get();
    }
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (true) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) if (record.value().equals(value)) return;
      }
    }
  }
}
