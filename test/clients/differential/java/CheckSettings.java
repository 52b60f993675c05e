import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.server.config.AbstractKafkaConfig;

/** Reads broker settings as key=value lines, and prints for each whether Kafka finds it valid, invalid or unknown. */
public class CheckSettings {
  public static void main(String[] args) {
    new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> {
      String[] parts = line.split("=", 2);
      System.out.println(verdict(parts[0], parts[1]));
    });
  }

  private static String verdict(String name, String text) {
    ConfigDef.ConfigKey key = AbstractKafkaConfig.CONFIG_DEF.configKeys().get(name);
    if (key == null) return "unknown";
    try {
      Object value = ConfigDef.parseType(name, text, key.type);
      if (key.validator != null) key.validator.ensureValid(name, value);
      return "valid";
    } catch (ConfigException refused) {
      return "invalid";
    }
  }
}
