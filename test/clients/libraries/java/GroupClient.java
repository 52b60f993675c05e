import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Plays the part that libraries.test.ts describes. */
public class GroupClient {
  private static volatile boolean producing = true;
  private static volatile boolean consuming = true;

  public static void main(String[] args) throws Exception {
    Map<String, Object> common = Map.of("bootstrap.servers", args[0]);
    String name = args[1];
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    Scanner orders = new Scanner(System.in);
    try (Admin admin = Admin.create(common)) {
      admin.createTopics(List.of(new NewTopic(name, 3, (short) 3))).all().get();
      List<Thread> threads = new ArrayList<>(List.of(new Thread(() -> produce(common, name))));
      for (int count = 0; count < 2; count++) threads.add(new Thread(() -> consume(common, name)));
      threads.forEach(Thread::start);
      orders.nextLine();
      producing = false;
      orders.nextLine();

      var groups = admin.listGroups().all().get();
      System.out.println("groups " + groups.iterator().next().groupId());
      System.out.println("members " + admin.describeConsumerGroups(List.of(name)).all().get().get(name).members().size());
      var offsets = admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata().get();
      System.out.println("offsets " + offsets.values().stream().mapToLong(each -> each.offset()).sum());
      consuming = false;
      for (Thread thread : threads) thread.join();
      admin.deleteConsumerGroups(List.of(name)).all().get();
    }
  }

  private static void produce(Map<String, Object> common, String topic) {
    try (var producer = new KafkaProducer<>(common, new StringSerializer(), new StringSerializer())) {
      for (int number = 0; producing; number++) {
        producer.send(new ProducerRecord<>(topic, number % 3, null, String.valueOf(number))).get();
        System.out.println("acknowledged " + number);
      }
    } catch (InterruptedException | ExecutionException error) {
      throw new IllegalStateException(error);
    }
    System.out.println("produced all");
  }

  private static void consume(Map<String, Object> common, String name) {
    Map<String, Object> config = new HashMap<>(common);
    config.putAll(Map.of(
        "group.id", name,
        "auto.offset.reset", "earliest",
        "auto.commit.interval.ms", 100,
        "heartbeat.interval.ms", 500,
        "partition.assignment.strategy", CooperativeStickyAssignor.class.getName()));
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(name));
      while (consuming) consumer.poll(Duration.ofMillis(100)).forEach(each -> System.out.println("consumed " + each.value()));
    }
  }
}
