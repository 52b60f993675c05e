import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Times a piece of work, and counts the CPU that the order's `pids` and this tool spent meanwhile. */
class Meter {
  private static final double TICKS_PER_SECOND = 100;

  private final JsonNode pids;
  private final Map<String, Double> atStart;

  Meter(JsonNode order) throws IOException {
    pids = order.path("pids");
    atStart = read();
  }

  Map<String, Object> finish(long records) throws IOException {
    Map<String, Object> answer = new HashMap<>(Map.of("records", records));
    read().forEach((name, value) -> answer.put(name, value - atStart.get(name)));
    return answer;
  }

  private Map<String, Double> read() throws IOException {
    double brokers = 0;
    double mainThreads = 0;
    for (JsonNode pid : pids) {
      brokers += cpuSeconds(pid.asText());
      mainThreads += cpuSeconds(pid.asText() + "/task/" + pid.asText());
    }
    return Map.of(
        "seconds", System.nanoTime() / 1e9,
        "brokerCpuSeconds", brokers,
        "loopCpuSeconds", mainThreads,
        "clientCpuSeconds", cpuSeconds("self"));
  }

  private static double cpuSeconds(String task) throws IOException {
    String stat = Files.readString(Path.of("/proc", task, "stat"));
    String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
    return (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) / TICKS_PER_SECOND;
  }
}
