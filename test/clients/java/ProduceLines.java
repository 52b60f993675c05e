import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** ProduceLines BOOTSTRAP TOPIC CODEC: sends each "key, tab, value" line of its input, with default settings. */
public class ProduceLines {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "compression.type", args[2]);
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var sends = new ArrayList<Future<?>>();
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        String[] parts = line.split("\t", 2);
        sends.add(producer.send(new ProducerRecord<>(args[1], parts[0], parts[1])));
      }
    }
    for (var send : sends) send.get();
  }
}
