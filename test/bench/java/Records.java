import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Each value is a serial number and then JSON events, which compress as real ones do. For one thread. */
class Records {
  private static final int DISTINCT_VALUES = 2048;
  private static final String[] ACTIONS = {"view", "search", "add-to-cart", "checkout", "refund"};

  private final String topic;
  private final int keys;
  private final byte[][] values = new byte[DISTINCT_VALUES][];

  Records(Clients clients) {
    topic = clients.topic();
    keys = clients.order().path("keys").asInt(0);
    int bytes = clients.order().get("recordBytes").asInt();
    var random = new Random(1);
    for (int i = 0; i < values.length; i++) {
      var text = new StringBuilder("....");
      while (text.length() < bytes) {
        text.append("{\"user\":").append(random.nextInt(1_000_000));
        text.append(",\"action\":\"").append(ACTIONS[random.nextInt(ACTIONS.length)]);
        text.append("\",\"item\":\"").append(Integer.toHexString(random.nextInt()));
        text.append("\",\"cents\":").append(random.nextInt(100_000)).append(",\"currency\":\"EUR\"}");
      }
      values[i] = Arrays.copyOf(text.toString().getBytes(StandardCharsets.US_ASCII), bytes);
    }
  }

  /** Its value is reused later, which is safe because `send` copies it. */
  ProducerRecord<byte[], byte[]> numbered(int serial, Integer partition) {
    byte[] value = values[serial % DISTINCT_VALUES];
    ByteBuffer.wrap(value).putInt(serial);
    byte[] key = keys == 0 ? null : ByteBuffer.allocate(4).putInt(serial % keys).array();
    return new ProducerRecord<>(topic, partition, key, value);
  }

  static int serialOf(byte[] value) {
    return ByteBuffer.wrap(value).getInt();
  }
}
