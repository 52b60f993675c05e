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
  private static final long PATIENCE_MS = 300_000;

  static Map<String, Object> create(Clients clients) throws Exception {
    var topic = new NewTopic(clients.topic(), clients.order().get("partitions").asInt(), (short) clients.order().path("replicas").asInt(3));
    topic.configs(Clients.strings(clients.order().path("config")));
    try (var admin = clients.admin()) {
      until("create " + topic, () -> admin.createTopics(List.of(topic)).topicId(topic.name()).get() != null);
    }
    return awaitInSync(clients);
  }

  /** Waits until every replica is in sync and every leader answers, and counts the topic's records. */
  static Map<String, Object> awaitInSync(Clients clients) throws Exception {
    String topic = clients.topic();
    Map<TopicPartition, OffsetSpec> latest = new HashMap<>();
    try (var admin = clients.admin()) {
      until("see all replicas of " + topic + " in sync", () -> {
        var partitions = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions();
        partitions.forEach(each -> latest.put(new TopicPartition(topic, each.partition()), OffsetSpec.latest()));
        return partitions.stream().allMatch(each -> each.leader() != null && each.isr().size() == each.replicas().size())
            && admin.listOffsets(latest).all().get() != null;
      });
      return Map.of("records", admin.listOffsets(latest).all().get().values().stream().mapToLong(end -> end.offset()).sum());
    }
  }

  static Map<String, Object> delete(Clients clients) throws Exception {
    try (var admin = clients.admin()) {
      admin.deleteTopics(List.of(clients.topic())).all().get();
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
    for (long end = System.currentTimeMillis() + PATIENCE_MS; System.currentTimeMillis() < end; Thread.sleep(20)) {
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
