// Arguments: BROKERS TOPIC. Prints the first record's event id, or why KafkaJS cannot read it.

const { Kafka, logLevel } = require('kafkajs');

const [brokers, topic] = process.argv.slice(2);

function end(line) {
  console.log(line);
  process.exit(0);
}

async function main() {
  const kafka = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 });
  consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || end(payload.error.message));
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => end(JSON.parse(message.value).eventId) });
}

main();
