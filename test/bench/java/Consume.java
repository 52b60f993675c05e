import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;

class Consume {
  static final Executor OWN_THREAD = task -> new Thread(task).start();

  /** Reads the topic's `records` once. */
  static Map<String, Object> once(Clients clients) throws Exception {
    int expected = clients.order().get("records").asInt();
    try (var consumer = clients.consumer()) {
      var meter = new Meter(clients.order());
      Arrivals.readAll(consumer, () -> expected, serial -> {});
      return meter.finish(expected);
    }
  }

  /** A consumer follows a producer that sends as fast as it can. The time runs until it has the last record. */
  static Map<String, Object> tail(Clients clients) throws Exception {
    var sent = new AtomicInteger(Arrivals.UNKNOWN);
    try (var producer = clients.producer(); var consumer = clients.consumer()) {
      var records = new Records(clients);
      var meter = new Meter(clients.order());
      var reading = CompletableFuture.runAsync(() -> Arrivals.readAll(consumer, sent::get, serial -> {}), OWN_THREAD);
      sent.set(Produce.flood(clients, producer, records));
      reading.get();
      return meter.finish(sent.get());
    }
  }

  /** Each of `groups` reads the topic's `records` again and again, until `seconds` have passed. Joining is not timed. */
  static Map<String, Object> backlog(Clients clients) throws Exception {
    int expected = clients.order().get("records").asInt();
    var joining = IntStream.range(0, clients.order().get("groups").asInt())
        .mapToObj(group -> CompletableFuture.supplyAsync(() -> join(clients, clients.topic() + "-" + group), OWN_THREAD))
        .toList();
    var members = joining.stream().map(CompletableFuture::join).toList();
    var meter = new Meter(clients.order());
    long end = Produce.endOf(clients);
    List<CompletableFuture<Long>> readings = new ArrayList<>();
    for (var member : members) readings.add(CompletableFuture.supplyAsync(() -> reread(member, expected, end), OWN_THREAD));
    var result = meter.finish(readings.stream().mapToLong(CompletableFuture::join).sum());
    members.forEach(KafkaConsumer::close);
    return result;
  }

  private static KafkaConsumer<byte[], byte[]> join(Clients clients, String group) {
    var member = clients.member(group);
    for (long end = System.nanoTime() + 120_000_000_000L; member.assignment().isEmpty(); member.poll(Duration.ofMillis(20))) {
      if (System.nanoTime() > end) throw new IllegalStateException("could not join " + group);
    }
    return member;
  }

  private static long reread(KafkaConsumer<byte[], byte[]> member, int expected, long end) {
    long total = 0;
    do {
      member.seekToBeginning(member.assignment());
      Arrivals.readAll(member, () -> expected, serial -> {});
      total += expected;
    } while (System.nanoTime() < end);
    return total;
  }
}
