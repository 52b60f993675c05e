import java.time.Duration;
import java.util.BitSet;
import java.util.function.IntConsumer;
import java.util.function.IntSupplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** Reads a topic, and throws unless each serial number below the expected count comes exactly once. */
class Arrivals {
  /** The expected count, while the producer is still at work. */
  static final int UNKNOWN = Integer.MAX_VALUE;
  private static final long PATIENCE_NS = 60_000_000_000L;

  static void readAll(KafkaConsumer<byte[], byte[]> consumer, IntSupplier expected, IntConsumer onRecord) {
    var seen = new BitSet();
    int count = 0;
    for (long heardNs = System.nanoTime(); count < expected.getAsInt(); ) {
      var records = consumer.poll(Duration.ofMillis(20));
      for (var record : records) {
        int serial = Records.serialOf(record.value());
        if (seen.get(serial)) throw new IllegalStateException("record " + serial + " came twice");
        seen.set(serial);
        onRecord.accept(serial);
      }
      count += records.count();
      if (!records.isEmpty()) heardNs = System.nanoTime();
      else if (System.nanoTime() - heardNs > PATIENCE_NS) break;
    }
    if (count != expected.getAsInt() || seen.nextClearBit(0) != count) {
      throw new IllegalStateException("read " + count + " records of " + expected.getAsInt() + ", without number " + seen.nextClearBit(0));
    }
  }
}
