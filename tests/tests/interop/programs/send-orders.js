// Arguments: BROKERS ORDERS STEPS. Sends each order's events to `orders`, numbered from 0, in a
// shuffled order and with some of them twice.

const { createHash, randomUUID } = require('node:crypto');
const { Kafka, Partitioners, logLevel } = require('kafkajs');

const [brokers, orders, steps] = process.argv.slice(2);

const events = [];
for (let order = 0; order < Number(orders); order++) {
  for (let sequence = 0; sequence < Number(steps); sequence++) {
    const orderId = `order-${order}`;
    events.push({
      eventId: randomUUID(),
      orderId,
      type: sequence === 0 ? 'OrderCreated' : 'OrderUpdated',
      sequence,
      timestamp: Date.now(),
      payload: { orderId, step: sequence },
    });
  }
}

// Sorting by a hash shuffles the same way in every run.
const messages = [...events, ...events.filter((_, index) => index % 7 === 0)]
  .map((event, index) => ({ event, rank: createHash('sha256').update(`${index}`).digest('hex') }))
  .sort((a, b) => a.rank.localeCompare(b.rank))
  .map(({ event }) => ({ key: event.orderId, value: JSON.stringify(event) }));

async function main() {
  const kafka = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic: 'orders', messages });
  await producer.disconnect();
}

main();
