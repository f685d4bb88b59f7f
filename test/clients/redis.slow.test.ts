import { expect, onTestFinished, test } from 'vitest';
import { checkRedis } from '../../src/app/doctor/redis.js';
import { CacheLost } from '../../src/clients/redis/partition-cache.js';
import { Redis } from '../../src/clients/redis/redis.js';
import { messageOf } from '../../src/runtime/errors.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { deploy, eventually } from '../support/deployment.js';
import { problemsIn } from '../support/doctor.js';
import { datasetEvent, documented, table } from '../support/events.js';
import {
  leaveBehind,
  MASTER_NAME,
  PASSWORD,
  securedRedis,
  SENTINEL_PASSWORD,
} from '../support/redis-servers.js';

async function open(settings) {
  const redis = await Redis.open(settings, 'test');
  onTestFinished(() => redis.close());
  return redis;
}

test('TLS, a client certificate and a login get in, and each wrong one is named', async () => {
  const { server, sentinelOf, tls } = await securedRedis();
  const master = await server('user limited on >limited ~test:* +@all -@dangerous');
  const direct = { url: `rediss://${master.address}`, password: PASSWORD, database: 2, tls };
  const sentinels = [(await sentinelOf(master)).address];
  const sentinel = { sentinels, masterName: MASTER_NAME, password: SENTINEL_PASSWORD };
  const watched = { ...direct, url: undefined, sentinel };

  await (await open(direct)).set([['key', { a: 'é' }]], 60);
  expect(await (await open(watched)).get(['key', 'other'])).toEqual([{ a: 'é' }, undefined]);
  expect(await master.client.info('keyspace')).toContain('db2:keys=2,expires=2');
  const withoutInfo = await open({ ...direct, username: 'limited', password: 'limited' });
  await withoutInfo.set([['key', 1]], 60);
  expect(await withoutInfo.get(['key'])).toEqual([1]);

  for (const [settings, words] of [
    [{ ...direct, tls: undefined }, /self.signed certificate/],
    [{ ...direct, tls: { ca: tls.ca } }, /certificate required|ECONNRESET|EPIPE/],
    [{ ...direct, password: 'hunter2' }, /WRONGPASS/],
    [{ ...watched, sentinel: { ...sentinel, password: 'hunter2' } }, /redis.sentinel.*WRONGPASS/],
    [{ ...watched, sentinel: { ...sentinel, tls: true } }, /tls of redis.sentinel/],
    [{ ...watched, sentinel: { ...sentinel, masterName: 'other' } }, /No such master/],
  ]) {
    const message = await (await open(settings)).get(['key']).catch(messageOf);
    expect(message).toMatch(words);
    expect(message).not.toContain('hunter2');
  }
});

test('the doctor tells whose login is wrong', async () => {
  const { server, sentinelOf, tls } = await securedRedis();
  const problemsWith = async (redis) =>
    problemsIn(
      await collect(checkRedis({ kafka: { prefix: 'test' }, redis: { password: PASSWORD, tls, ...redis } })),
    );

  const sentinels = [(await sentinelOf(await server())).address];
  expect(
    await problemsWith({ sentinel: { sentinels, masterName: MASTER_NAME, password: 'hunter2' } }),
  ).toEqual([expect.stringMatching(/WRONGPASS.* → .*under redis.sentinel/)]);
});

test('a claim that the new master has missed does not let the former owner write', async () => {
  const { server, replicaOf, tls } = await securedRedis();
  const master = await server();
  const replica = await replicaOf(master);
  const [atMaster, atReplica] = await Promise.all(
    [master, replica].map(({ address }) => open({ url: `rediss://${address}`, password: PASSWORD, tls })),
  );
  const former = atMaster.partition('catalog');
  await former.claim('former', 0);
  await former.write(['subject', 'old'], 10);
  await leaveBehind(replica, master);
  await atMaster.partition('catalog').claim('successor', 20);
  await replica.client.replicaof('NO', 'ONE');

  // As its client would after the failover.
  former.connection = atReplica.connection;
  await expect(former.write(['subject', 'late'], 30)).rejects.toThrow(CacheLost);
  expect(await atReplica.partition('catalog').claim('successor', 40)).toBe(10);
});

test.each([
  ['that does not tell its replication id', { username: 'limited', password: 'limited' }, false],
  ['that went on writing to the former master', { password: PASSWORD }, true],
])('no old value is believed after a failover, by a process %s', async (_, login, isSplit) => {
  const { server, tls } = await securedRedis();
  const user = 'user limited on >limited ~test:* +@all -@dangerous';
  const [former, next] = await Promise.all([server(user), server(user)]);
  const at = ({ address }) => open({ url: `rediss://${address}`, tls, ...login });
  const [writer, other] = await Promise.all([at(isSplit ? next : former), at(next)]);
  if (!isSplit) await next.client.replicaof(...former.address.split(':'));
  await writer.set([['receipt', 'A']], 60);
  await eventually(async () => expect(await other.get(['receipt'])).toEqual(['A']));
  await next.client.replicaof('NO', 'ONE');

  // The former master has all that the next has, and then takes a write that the next never sees.
  if (isSplit) {
    const [count] = await next.client.keys('test:writes:*');
    await former.client.set(count, await next.client.get(count));
    writer.connection = (await at(former)).connection;
  }
  await writer.set([['receipt', 'B']], 60);
  writer.connection = other.connection;
  expect([await writer.get(['receipt']), await other.get(['receipt'])]).toEqual([[undefined], [undefined]]);
  await writer.set([['receipt', 'C']], 60);
  expect(await other.get(['receipt'])).toEqual(['C']);
});

test('a failover to a replica that lags changes no result', async () => {
  const { server, replicaOf, sentinelOf, tls } = await securedRedis();
  const master = await server();
  const replica = await replicaOf(master);
  const sentinels = (await sentinelOf(master)).address;
  const { serve, produce, accountedFor, stored, json } = await deploy({
    kafka: { partitions: 1 },
    settings: {
      redis: {
        sentinel: { sentinels, masterName: MASTER_NAME, password: SENTINEL_PASSWORD },
        password: PASSWORD,
        tls,
      },
    },
  });
  const describe = (name, text, at) => datasetEvent(table(name, documented(text)), at);
  const descriptions = () => Promise.all(['t', 'u'].map(async (name) => (await stored(name))?.description));
  const serving = serve();
  await produce([describe('t', 'A', 0), describe('u', 'A', 0)]);
  await accountedFor(2);
  await leaveBehind(replica, master);
  await produce([describe('t', 'B', 10), describe('u', 'B', 10)]);
  await accountedFor(4);
  expect(await descriptions()).toEqual(['B', 'B']);

  await master.kill();
  // No command has failed, so only what is stored can show that the cache is old.
  await eventually(async () => expect(await replica.client.client('LIST')).toContain('cmd=eval'));
  // The old receipt says that t is A already, and by the old copy of u, C would be its newest description.
  await produce([describe('t', 'A', 20), describe('u', 'C', 5)]);
  await accountedFor(6);
  expect(await descriptions()).toEqual(['A', 'B']);
  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
  const { status, stderr } = await serving.stop();
  expect(status).toBe(0);
  expect(stderr).not.toContain('throwaway');
});
