// Arguments: BROKERS TOPIC COUNT TWIN. Reads COUNT records with Apache Kafka's client, and sends
// each key to TWIN, which has as many partitions, to see where a Java producer puts it.

import com.google.gson.*;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

public class ReadAndPartition {
  public static void main(String[] args) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
    var records = new ArrayList<ConsumerRecord<String, String>>();
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      var partitions = consumer.partitionsFor(args[1]).stream();
      consumer.assign(partitions.map(p -> new TopicPartition(p.topic(), p.partition())).toList());
      consumer.seekToBeginning(consumer.assignment());
      while (records.size() < Integer.parseInt(args[2])) {
        consumer.poll(Duration.ofSeconds(1)).forEach(records::add);
      }
    }

    var seen = new JsonArray();
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      var sent = records.stream().map(r -> producer.send(new ProducerRecord<>(args[3], r.key(), ""))).toList();
      for (int i = 0; i < records.size(); i++) {
        var record = records.get(i);
        var one = new JsonObject();
        one.addProperty("key", record.key());
        one.addProperty("ourPartition", record.partition());
        one.addProperty("javaPartition", sent.get(i).get().partition());
        one.add("value", JsonParser.parseString(record.value()));
        record.headers().forEach(h -> one.addProperty(h.key(), new String(h.value(), StandardCharsets.UTF_8)));
        seen.add(one);
      }
    }
    System.out.println(seen);
  }
}
