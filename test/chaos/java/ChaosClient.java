import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Writes numbered records and reads them live until its standard input ends, then reads the whole topic again.
 * It judges nothing. It prints what happened, as `kind partition number offset epoch`.
 */
public class ChaosClient {
  private static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out));
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final int PERIOD_MS = 5;

  private final String bootstrap;
  private final List<TopicPartition> partitions;
  private volatile boolean stopping;
  private volatile Map<TopicPartition, Long> ends;

  /** Arguments: bootstrap, topic, partitions, seed. */
  public static void main(String[] arguments) {
    int status = 0;
    try {
      new ChaosClient(arguments[0], arguments[1], Integer.parseInt(arguments[2])).run(Long.parseLong(arguments[3]));
    } catch (Exception error) {
      error.printStackTrace();
      status = 1;
    }
    OUT.flush();
    System.exit(status);
  }

  ChaosClient(String bootstrap, String topic, int count) {
    this.bootstrap = bootstrap;
    partitions = IntStream.range(0, count).mapToObj(partition -> new TopicPartition(topic, partition)).toList();
  }

  private void run(long seed) throws Exception {
    var live = inThread(() -> read("live", () -> ends));
    var writing = inThread(() -> write(new Random(seed)));
    System.in.readAllBytes();
    stopping = true;
    writing.get();
    try (var consumer = consumer()) {
      ends = consumer.endOffsets(partitions, PATIENCE);
    }
    live.get();
    read("final", () -> ends);
  }

  private static CompletableFuture<Void> inThread(Runnable work) {
    return CompletableFuture.runAsync(work, task -> new Thread(task).start());
  }

  private Map<String, Object> settings(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(own);
    settings.putAll(Map.of(
        "bootstrap.servers", bootstrap,
        "request.timeout.ms", 1500,
        "retry.backoff.ms", 20,
        "retry.backoff.max.ms", 200,
        "reconnect.backoff.max.ms", 200,
        "socket.connection.setup.timeout.ms", 1000,
        "socket.connection.setup.timeout.max.ms", 1000));
    return settings;
  }

  private void write(Random random) {
    var settings = settings(Map.of("acks", "all", "enable.idempotence", true, "buffer.memory", 128 << 20));
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (int number = 0; !stopping; number++) {
        for (var partition : partitions) send(producer, partition, number, random);
        OUT.flush();
        LockSupport.parkNanos(PERIOD_MS * 1_000_000L);
      }
      producer.flush();
    }
  }

  private static void send(KafkaProducer<byte[], byte[]> producer, TopicPartition to, int number, Random random) {
    // The few large records make fetches take the path for large ones too.
    byte[] value = new byte[4 + random.nextInt(random.nextInt(200) == 0 ? 100_000 : 200)];
    random.nextBytes(value);
    ByteBuffer.wrap(value).putInt(number);
    producer.send(new ProducerRecord<>(to.topic(), to.partition(), null, value), (metadata, error) -> {
      if (error != null) System.err.println("send failed: " + error);
      print(error == null ? "acknowledged" : "failed", to.partition(), number, error == null ? metadata.offset() : -1, -1);
    });
  }

  /** Without a reset policy, a log that shrank under the consumer is an exception. */
  private KafkaConsumer<byte[], byte[]> consumer() {
    var settings = settings(Map.of("auto.offset.reset", "none", "fetch.max.wait.ms", 200));
    return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private void read(String kind, Supplier<Map<TopicPartition, Long>> until) {
    try (var consumer = consumer()) {
      consumer.assign(partitions);
      partitions.forEach(partition -> consumer.seek(partition, 0));
      long deadline = Long.MAX_VALUE;
      for (; ; ) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          int number = ByteBuffer.wrap(record.value()).getInt();
          print(kind, record.partition(), number, record.offset(), record.leaderEpoch().orElse(-1));
        }
        var last = until.get();
        if (last == null) continue;
        if (partitions.stream().allMatch(partition -> consumer.position(partition) >= last.get(partition))) return;
        deadline = Math.min(deadline, System.currentTimeMillis() + PATIENCE.toMillis());
        if (System.currentTimeMillis() > deadline) throw new IllegalStateException("the " + kind + " read never reached " + last);
      }
    }
  }

  private static void print(String kind, int partition, int number, long offset, int epoch) {
    OUT.println(kind + " " + partition + " " + number + " " + offset + " " + epoch);
  }
}
