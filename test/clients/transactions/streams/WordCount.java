import java.util.List;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;

/** Counts the words of "lines" into "counts". Any input makes it hang within a transaction, and say where. */
public class WordCount {
  public static void main(String[] args) throws Exception {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("state.dir", args[1]);
    settings.put("application.id", "word-count");
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    // Without a cache, every step of every count is written.
    settings.put("statestore.cache.max.bytes", 0);
    // A restarted application takes its place at once.
    settings.put("group.instance.id", "only");
    settings.put("heartbeat.interval.ms", 500);
    // So that the transaction in which it hangs is still open when its successor starts.
    settings.put("transaction.timeout.ms", 120_000);

    AtomicBoolean hangs = new AtomicBoolean();
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> counts = builder.<String, String>stream("lines")
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word)
        .count(Materialized.as("totals"))
        .toStream()
        .mapValues(count -> count.toString());
    counts.to("counts");
    counts.foreach((word, count) -> {
      if (!hangs.get()) return;
      System.out.println(word + " " + count);
      while (true) LockSupport.park();
    });

    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
    while (System.in.read() >= 0) hangs.set(true);
    Runtime.getRuntime().halt(0);
  }
}
