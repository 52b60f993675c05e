import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;

/** From when a record was due until a consumer has it. Timing from the send instead would hide stalls. */
class Latency {
  /** The first second opens connections and fetch sessions, and is not counted, unless `countFromMs` says so. */
  private static final long LEAD_IN_NS = 1_000_000_000;

  /** Sends for `seconds`, or until it is interrupted. */
  static Map<String, Object> measure(Clients clients, Callable<Boolean> isInterrupted) throws Exception {
    double intervalNs = 1e9 / clients.order().get("recordsPerSecond").asDouble();
    int most = (int) ((LEAD_IN_NS + clients.order().get("seconds").asDouble() * 1e9) / intervalNs);
    var sent = new AtomicInteger(Arrivals.UNKNOWN);
    var delaysNs = new Histogram(3);
    try (var producer = clients.producer(); var consumer = clients.consumer()) {
      var records = new Records(clients);
      var meter = new Meter(clients.order());
      long start = System.nanoTime();
      long countFromMs = clients.order().path("countFromMs").asLong(0);
      long leadInNs = countFromMs == 0 ? LEAD_IN_NS : (countFromMs - System.currentTimeMillis()) * 1_000_000;
      Runnable read = () -> Arrivals.readAll(consumer, sent::get, serial -> {
        long dueNs = (long) (serial * intervalNs);
        if (dueNs >= leadInNs) delaysNs.recordValue(System.nanoTime() - start - dueNs);
      });
      var reading = CompletableFuture.runAsync(read, Consume.OWN_THREAD);
      int serial = 0;
      for (; serial < most && (serial % 1000 != 0 || !isInterrupted.call()); serial++) {
        long due = start + (long) (serial * intervalNs);
        while (System.nanoTime() < due) LockSupport.parkNanos(Math.max(due - System.nanoTime(), 200_000));
        producer.send(records.numbered(serial, null));
      }
      sent.set(serial);
      reading.get();
      var result = meter.finish(serial);
      result.put("p50Ms", delaysNs.getValueAtPercentile(50) / 1e6);
      result.put("p99Ms", delaysNs.getValueAtPercentile(99) / 1e6);
      result.put("p999Ms", delaysNs.getValueAtPercentile(99.9) / 1e6);
      return result;
    }
  }
}
