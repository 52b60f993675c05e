import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** OldClient BOOTSTRAP: writes its input to the topic old-CODEC in each codec, then prints those topics and old-zstd. */
public class OldClient {
  public static void main(String[] args) throws Exception {
    List<String> lines = new String(System.in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
    var topics = new ArrayList<>(List.of("old-zstd"));
    for (String codec : List.of("none", "gzip", "snappy", "lz4")) {
      topics.add("old-" + codec);
      produce(args[0], codec, lines);
    }
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "group.id", "old", "auto.offset.reset", "earliest");
    var output = new PrintStream(System.out, false, StandardCharsets.UTF_8);
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(topics);
      for (int left = topics.size() * lines.size(); left > 0; ) {
        for (var record : consumer.poll(100)) {
          output.println(record.topic() + " " + record.key() + "\t" + record.value());
          left--;
        }
      }
      consumer.commitSync();
    }
    output.flush();
  }

  static void produce(String bootstrap, String codec, List<String> lines) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "compression.type", codec, "acks", "all");
    var sends = new ArrayList<Future<?>>();
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (String line : lines) {
        String[] parts = line.split("\t", 2);
        sends.add(producer.send(new ProducerRecord<>("old-" + codec, parts[0], parts[1])));
      }
    }
    for (var send : sends) send.get();
  }
}
