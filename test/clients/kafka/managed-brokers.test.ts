import { expect, test } from 'vitest';
import { regionOf } from '../../../src/clients/kafka/msk.js';
import { KafkaSettings } from '../../../src/clients/kafka/settings.js';
import { negotiate } from '../../../src/clients/kafka/topic-creation.js';

const refusal = (message, type = 'POLICY_VIOLATION') =>
  new AggregateError([Object.assign(new Error(message), { type, retriable: false })]);

async function offersFor(settings, error = refusal('no')) {
  const offers = [];
  const attempt = async (offer) => {
    offers.push(offer);
    throw error;
  };
  await expect(negotiate({ name: 't', partitions: 1, settings }, attempt)).rejects.toBe(error);
  return offers;
}

test('no offer gives up compaction, endless retention, a week of retention, or replicas', async () => {
  const retentionIn = (offers) =>
    new Set(offers.map(({ settings }) => `${settings['cleanup.policy']} ${settings['retention.ms']}`));
  const compacted = await offersFor({
    'cleanup.policy': 'compact',
    'segment.ms': '1',
    'min.compaction.lag.ms': '1',
  });
  expect(retentionIn(compacted)).toEqual(new Set(['compact undefined']));
  expect(new Set(compacted.map(({ replicationFactor }) => replicationFactor))).toEqual(
    new Set([undefined, 3]),
  );
  const keptFor = async (milliseconds) =>
    retentionIn(await offersFor({ 'cleanup.policy': 'delete', 'retention.ms': milliseconds }));
  expect(await keptFor('-1')).toEqual(new Set(['delete -1', 'compact undefined']));
  expect(await keptFor('2592000000')).toEqual(new Set(['delete 2592000000', 'delete 604800000']));
});

test('a missing ACL or an outage gives up no setting', async () => {
  for (const error of [refusal('no', 'TOPIC_AUTHORIZATION_FAILED'), new Error('Connection timeout')])
    expect(await offersFor({ 'segment.ms': '1' }, error)).toHaveLength(1);
});

test.each([
  [{}, 'b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098', 'eu-west-1'],
  [{}, 'boot-abc123.c1.kafka-serverless.us-gov-west-1.amazonaws.com:9098', 'us-gov-west-1'],
  [{}, 'b-1.shop.abc123.c2.kafka.cn-north-1.amazonaws.com.cn:9098', 'cn-north-1'],
  [{}, 'kafka.internal:9098', 'of-the-pod'],
  [{ region: 'stated' }, 'b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098', 'stated'],
])('the region for %j and %s is %s', (login, broker, region) => {
  expect(regionOf(login, [broker], { AWS_REGION: 'of-the-pod' })).toBe(region);
});

test('IAM implies TLS, and takes no other login', () => {
  const parse = (sasl) => KafkaSettings.safeParse({ brokers: 'kafka.invalid:9098', sasl });
  expect(parse({ mechanism: 'AWS_MSK_IAM' }).data.tls).toBe(true);
  expect(parse({ mechanism: 'AWS_MSK_IAM', password: 'p' }).error.message).toContain('takes no username');
  expect(parse({ mechanism: 'AWS_MSK_IAM', aws: { profile: 'p', roleArn: 'r' } }).error.message).toContain(
    'role_arn',
  );
});
