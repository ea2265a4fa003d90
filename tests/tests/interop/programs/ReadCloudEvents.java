// Arguments: BROKERS TOPIC COUNT. Prints what the CloudEvents SDK makes of the first partition.

import com.google.gson.*;
import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.CloudEventDeserializer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

public class ReadCloudEvents {
  public static void main(String[] args) {
    Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
    var seen = new JsonArray();
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new CloudEventDeserializer())) {
      consumer.assign(List.of(new TopicPartition(args[1], 0)));
      consumer.seekToBeginning(consumer.assignment());
      while (seen.size() < Integer.parseInt(args[2])) {
        consumer.poll(Duration.ofSeconds(1)).forEach(record -> seen.add(describe(record.value())));
      }
    }
    System.out.println(seen);
  }

  static JsonObject describe(CloudEvent event) {
    var one = new JsonObject();
    event.getAttributeNames().forEach(name -> one.addProperty(name, event.getAttribute(name).toString()));
    event.getExtensionNames().forEach(name -> one.addProperty(name, event.getExtension(name).toString()));
    one.add("data", JsonParser.parseString(new String(event.getData().toBytes(), StandardCharsets.UTF_8)));
    return one;
  }
}
