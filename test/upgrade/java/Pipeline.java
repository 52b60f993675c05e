import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;

/**
 * A load that can show any loss or duplicate. Arguments: bootstrap, partitions.
 *
 * A writer numbers the records of each partition of `source`, with acks=all. A copier in a classic group moves them to
 * `copies` in transactions, of which it aborts some. A reader in a group of the new protocol reads the committed ones.
 * The copier and the reader keep starting anew, so that they go by the offsets and producer ids that the brokers have
 * stored. Each prints `stage partition number` for what it has done. Once the input ends, both topics are read again.
 */
public class Pipeline {
  private static final long RESTART_EVERY_MS = 700;
  private static final Duration POLL = Duration.ofMillis(50);

  private final String bootstrap;
  private final int partitions;
  /** By stage, how many records have passed it. */
  private final Map<String, Integer> counts = new ConcurrentHashMap<>();
  private volatile boolean isStopping;
  private volatile boolean isAllWritten;
  private int transactions;

  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
    new Pipeline(arguments[0], Integer.parseInt(arguments[1])).run();
  }

  private Pipeline(String bootstrap, int partitions) {
    this.bootstrap = bootstrap;
    this.partitions = partitions;
  }

  private void run() throws Exception {
    var threads = List.of(new Thread(this::write), new Thread(this::copy), new Thread(this::read));
    threads.forEach(Thread::start);
    System.in.readAllBytes();
    isStopping = true;
    for (var thread : threads) thread.join();
    readWhole("source");
    readWhole("copies");
  }

  private void write() {
    try (var producer = producer(Map.of())) {
      for (int next = 0; !isStopping; next++) {
        int number = next;
        for (int partition = 0; partition < partitions; partition++) {
          producer.send(new ProducerRecord<>("source", partition, null, number), (written, error) -> {
            if (error != null) fail(error);
            else say("written", written.partition(), number);
          });
        }
        LockSupport.parkNanos(10_000_000);
      }
    }
    isAllWritten = true;
  }

  private void copy() {
    while (hasWork("copied")) {
      try (var producer = producer(Map.of("transactional.id", "copier")); var consumer = consumer("copier", "classic")) {
        producer.initTransactions();
        consumeAWhile("copied", consumer, "source", records -> {
          if (transactions++ % 3 == 1) {
            beginCopying(records, producer, consumer);
            producer.flush();
            producer.abortTransaction();
          }
          beginCopying(records, producer, consumer);
          producer.commitTransaction();
        });
      }
    }
  }

  private static void beginCopying(
      ConsumerRecords<Integer, Integer> records,
      KafkaProducer<Integer, Integer> producer,
      KafkaConsumer<Integer, Integer> consumer) {
    producer.beginTransaction();
    for (var record : records) producer.send(new ProducerRecord<>("copies", record.partition(), null, record.value()));
    producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
  }

  private void read() {
    while (hasWork("read")) {
      try (var consumer = consumer("reader", "consumer")) {
        consumeAWhile("read", consumer, "copies", records -> consumer.commitSync(records.nextOffsets()));
      }
    }
  }

  /** The time counts from the first record, so that every start gets something done. */
  private void consumeAWhile(
      String stage,
      KafkaConsumer<Integer, Integer> consumer,
      String topic,
      Consumer<ConsumerRecords<Integer, Integer>> commit) {
    consumer.subscribe(List.of(topic));
    for (long endMs = Long.MAX_VALUE; hasWork(stage) && System.currentTimeMillis() < endMs; ) {
      var records = consumer.poll(POLL);
      if (records.isEmpty()) continue;
      endMs = Math.min(endMs, System.currentTimeMillis() + RESTART_EVERY_MS);
      commit.accept(records);
      for (var record : records) say(stage, record.partition(), record.value());
    }
  }

  private void readWhole(String topic) {
    var all = IntStream.range(0, partitions).mapToObj(partition -> new TopicPartition(topic, partition)).toList();
    try (var consumer = consumer("unused", "classic")) {
      consumer.assign(all);
      var ends = consumer.endOffsets(all);
      while (all.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        for (var record : consumer.poll(POLL)) say(topic, record.partition(), record.value());
      }
    }
  }

  private boolean hasWork(String stage) {
    return !isAllWritten || counts.getOrDefault(stage, 0) < counts.getOrDefault("written", 0);
  }

  private void say(String stage, int partition, int number) {
    counts.merge(stage, 1, Integer::sum);
    System.out.println(stage + " " + partition + " " + number);
  }

  private KafkaProducer<Integer, Integer> producer(Map<String, Object> own) {
    var settings = settingsWith(own);
    settings.put("acks", "all");
    return new KafkaProducer<>(settings, new IntegerSerializer(), new IntegerSerializer());
  }

  private KafkaConsumer<Integer, Integer> consumer(String group, String protocol) {
    var settings = settingsWith(Map.of(
        "group.id", group,
        "group.protocol", protocol,
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "isolation.level", "read_committed",
        "max.poll.records", 10_000,
        "fetch.max.wait.ms", 50));
    // A member whose leave is lost with its coordinator holds up its successor for this long.
    if (protocol.equals("classic")) settings.putAll(Map.of("session.timeout.ms", 6000, "heartbeat.interval.ms", 200));
    return new KafkaConsumer<>(settings, new IntegerDeserializer(), new IntegerDeserializer());
  }

  private Map<String, Object> settingsWith(Map<String, Object> own) {
    var settings = new HashMap<>(own);
    settings.put("bootstrap.servers", bootstrap);
    for (var kind : List.of("retry", "reconnect")) {
      settings.putAll(Map.of(kind + ".backoff.ms", 20, kind + ".backoff.max.ms", 100));
    }
    return settings;
  }

  private static void fail(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
