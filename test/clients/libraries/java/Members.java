import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Plays the part that consumer-protocol.test.ts describes. */
public class Members {
  private static final Set<String> running = ConcurrentHashMap.newKeySet();

  public static void main(String[] args) {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    for (Scanner orders = new Scanner(System.in); orders.hasNextLine(); ) {
      String[] words = orders.nextLine().split(" ");
      if (words[0].equals("stop")) running.remove(words[1]);
      else if (running.add(words[1])) new Thread(() -> consume(args[0], args[1], words[1], words[2])).start();
    }
  }

  private static void consume(String bootstrap, String topic, String name, String kind) {
    Map<String, Object> config = new HashMap<>(Map.of(
        "bootstrap.servers", bootstrap,
        "group.id", topic,
        "auto.offset.reset", "earliest",
        "auto.commit.interval.ms", 100));
    config.putAll(switch (kind) {
      case "eager" -> classic(RangeAssignor.class);
      case "cooperative" -> classic(CooperativeStickyAssignor.class);
      default -> Map.of("group.protocol", "consumer");
    });
    var listener = new ConsumerRebalanceListener() {
      public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        partitions.forEach(each -> System.out.println("assigned " + name + " " + each.partition()));
      }

      public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        partitions.forEach(each -> System.out.println("revoked " + name + " " + each.partition()));
      }
    };
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      if (kind.equals("regex")) consumer.subscribe(new SubscriptionPattern(topic + ".*"), listener);
      else consumer.subscribe(List.of(topic), listener);
      while (running.contains(name)) {
        consumer.poll(Duration.ofMillis(100)).forEach(each -> System.out.println("consumed " + name + " " + each.value()));
      }
    }
  }

  private static Map<String, Object> classic(Class<?> assignor) {
    return Map.of("heartbeat.interval.ms", 200, "partition.assignment.strategy", assignor.getName());
  }
}
