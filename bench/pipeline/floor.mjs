/** The floor: one consumer of kafkajs as it is published, with its default settings, that only calls JSON.parse. */
import { randomUUID } from 'node:crypto';
import kafkajs from 'kafkajs';

const [brokers, topic, ...counts] = process.argv.slice(2);
const [warmUp, measured] = counts.map(Number);

const kafka = new kafkajs.Kafka({ brokers: brokers.split(','), logLevel: kafkajs.logLevel.NOTHING });
const consumer = kafka.consumer({ groupId: `${topic}.floor-${randomUUID()}` });
await consumer.subscribe({ topic, fromBeginning: true });

let [count, startedAt, usedBefore] = [0];
await consumer.run({
  eachBatch({ batch }) {
    for (const { value } of batch.messages) {
      JSON.parse(value.toString());
      count += 1;
      if (count === warmUp) [startedAt, usedBefore] = [performance.now(), process.cpuUsage()];
      if (count === warmUp + measured) {
        const eventsPerSecond = measured / ((performance.now() - startedAt) / 1000);
        const { user, system } = process.cpuUsage(usedBefore);
        console.log(JSON.stringify({ eventsPerSecond, cpuMicrosecondsPerEvent: (user + system) / measured }));
        process.exit();
      }
    }
  },
});
