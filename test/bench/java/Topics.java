import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.RetriableException;

class Topics {
  private static final short REPLICAS = 3;
  private static final long PATIENCE_MS = 300_000;

  static Map<String, Object> create(Clients clients, JsonNode order) throws Exception {
    var topic = new NewTopic(order.get("topic").asText(), order.get("partitions").asInt(), REPLICAS);
    topic.configs(Clients.strings(order.path("config")));
    try (var admin = clients.admin()) {
      until("create " + topic, () -> admin.createTopics(List.of(topic)).topicId(topic.name()).get() != null);
    }
    return awaitInSync(clients, order);
  }

  /** Waits until every replica is in sync and every leader answers, and counts the topic's records. */
  static Map<String, Object> awaitInSync(Clients clients, JsonNode order) throws Exception {
    String topic = order.get("topic").asText();
    Map<TopicPartition, OffsetSpec> latest = new HashMap<>();
    try (var admin = clients.admin()) {
      until("see all replicas of " + topic + " in sync", () -> {
        var partitions = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions();
        partitions.forEach(each -> latest.put(new TopicPartition(topic, each.partition()), OffsetSpec.latest()));
        return partitions.stream().allMatch(each -> each.leader() != null && each.isr().size() == REPLICAS)
            && admin.listOffsets(latest).all().get() != null;
      });
      return Map.of("records", admin.listOffsets(latest).all().get().values().stream().mapToLong(end -> end.offset()).sum());
    }
  }

  static Map<String, Object> delete(Clients clients, JsonNode order) throws Exception {
    try (var admin = clients.admin()) {
      admin.deleteTopics(List.of(order.get("topic").asText())).all().get();
    }
    return Map.of();
  }

  static Map<String, Object> quorumLeader(Clients clients) throws Exception {
    try (var admin = clients.admin()) {
      return Map.of("id", admin.describeMetadataQuorum().quorumInfo().get().leaderId());
    }
  }

  private static void until(String goal, Callable<Boolean> attempt) throws Exception {
    Throwable last = null;
    for (long end = System.currentTimeMillis() + PATIENCE_MS; System.currentTimeMillis() < end; Thread.sleep(100)) {
      try {
        if (attempt.call()) return;
      } catch (ExecutionException error) {
        last = error.getCause();
        // A broker that has just come back may not count yet.
        if (!(last instanceof RetriableException || last instanceof InvalidReplicationFactorException)) throw error;
      }
    }
    throw new IllegalStateException("could not " + goal, last);
  }
}
