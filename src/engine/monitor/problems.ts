/** Finds the problems of a deployment, from outside the processes that have them. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Kafka } from '../../clients/kafka/kafka.js';
import type { Redis } from '../../clients/redis/redis.js';
import { distinct, groupBy } from '../../model/collections.js';
import { excerpt } from '../../model/gaps.js';
import type { Report } from '../../model/report.js';
import { messageOf } from '../../runtime/errors.js';
import { isSetAside } from '../dead-letters/letters.js';
import type { Pipeline } from '../pipeline.js';
import { type Problem, problem } from '../problem.js';
import { allInputs, type StageInput } from '../progress.js';
import type { DeadLetter } from '../records.js';
import { RunStore } from '../runs/store.js';
import { type Heartbeat, heartbeatsIn, readFromKafka } from './heartbeats.js';

export type Observed = Pick<Pipeline, 'config' | 'kafka' | 'topics' | 'redis'>;

const LONGEST_TEXT = 600;
/** One service that is silent must not keep back what the other can tell. */
const DEADLINE_MS = 20_000;

/** `letters` are the dead letters that are pending. A service that cannot be asked is one more problem. */
export async function problemsOf(observed: Observed, letters: readonly DeadLetter[]): Promise<Problem[]> {
  const { config, kafka, topics, redis } = observed;
  const unanswered = new Map<string, Problem>();
  const deadline = delay(DEADLINE_MS, undefined, { ref: false }).then(() => {
    throw new Error('It does not answer in time');
  });
  const ask = <T>(subject: string, question: Promise<T[]>): Promise<T[]> =>
    Promise.race([question, deadline]).catch((error: unknown) => {
      unanswered.set(subject, problem('OUTAGE', { subject, message: messageOf(error) }));
      return [];
    });
  const inputs = allInputs(config);
  const [inRedis, inKafka, ...others] = await Promise.all([
    ask('Redis', heartbeatsIn(redis).values()),
    ask('Kafka', readFromKafka(topics.checkpoints.topic)),
    ...inputs.map((input) => ask('Kafka', unattended(kafka, input))),
    ...config.sources.map((source) => ask('Kafka', source.problems?.(topics) ?? Promise.resolve([]))),
  ]);
  const told = problemsIn([...inRedis, ...inKafka]);
  for (const { subject } of told) unanswered.delete(subject);
  return [...unanswered.values(), ...told, ...others.flat(), ...setAside(letters)];
}

/** What can be told without Kafka. */
export async function problemsInRedis(redis: Redis): Promise<Problem[]> {
  return problemsIn(await heartbeatsIn(redis).values());
}

/** The stages and processes that fail in the same words share a problem. */
export function problemsIn(heartbeats: readonly Heartbeat[]): Problem[] {
  const met = heartbeats.flatMap(({ process, outages }) => outages.map((outage) => ({ ...outage, process })));
  const groups = groupBy(
    met.sort((a, b) => a.since - b.since),
    ({ service, message }) => `${service}\n${message}`,
  );
  const outages = Array.from(groups.values(), (alike) =>
    problem('OUTAGE', {
      subject: alike[0].service,
      message: alike[0].message,
      since: alike[0].since,
      stages: distinct(alike.map(({ stage }) => stage)),
      processes: distinct(alike.map(({ process }) => process)),
    }),
  );
  const stuck = heartbeats.flatMap(({ process, stuck }) =>
    stuck.map(({ stage, work, since }) =>
      problem('STUCK', {
        subject: work,
        message: 'It shows no sign of life',
        since,
        stages: [stage],
        processes: [process],
      }),
    ),
  );
  return [...outages, ...stuck];
}

/** Kafka does not say when a group lost its last member, so the oldest waiting record gives the time. */
async function unattended({ admin, reader }: Kafka, { stage, group, topic }: StageInput): Promise<Problem[]> {
  const extents = await admin.extents(topic);
  if (extents.every(({ start, end }) => start === end) || (await admin.memberCount(group)) > 0) return [];
  const committed = await admin.committed(group, topic);
  const times: number[] = [];
  for (const { partition, start, end } of extents) {
    const next = Math.max(start, committed.get(partition) ?? start);
    for await (const [first] of reader.read(topic, partition, next, end)) {
      if (!first) continue;
      // A producer's clock may be wrong, and a record may have no time at all.
      times.push(first.timestamp > 0 ? Math.min(first.timestamp, Date.now()) : Date.now());
      break;
    }
  }
  if (times.length === 0) return [];
  const message = `It has no consumer, and records wait in ${topic}`;
  return [
    problem('NO_CONSUMER', {
      subject: `Stage ${stage}`,
      message,
      since: Math.min(...times),
      stages: [stage],
    }),
  ];
}

/** An object that has failed several times has several letters, and is one problem. */
export function setAside(letters: readonly DeadLetter[]): Problem[] {
  const sinceOf = ({ since, source }: DeadLetter): number => since ?? source.timestamp;
  const byObject = groupBy(letters.filter(isSetAside), ({ code, destination, subject }) =>
    JSON.stringify([code, destination, subject]),
  );
  return Array.from(byObject.values(), (alike) => {
    const { code, destination, subject, message } = alike.at(-1) ?? alike[0];
    return problem('SET_ASIDE', {
      subject: excerpt(subject, LONGEST_TEXT),
      message: `${code}${destination ? ` at ${destination}` : ''}: ${excerpt(message, LONGEST_TEXT)}`,
      since: alike.map(sinceOf).reduce((a, b) => Math.min(a, b)),
    });
  });
}

export interface StageStatus extends StageInput {
  consumers: number;
  lag: number;
}

/** The consumers and the lag of each stage, by default of all. */
export function stagesOf(
  { config, kafka, progress }: Pipeline,
  inputs = allInputs(config),
): Promise<StageStatus[]> {
  return Promise.all(
    inputs.map(async (input) => ({
      ...input,
      consumers: await kafka.admin.memberCount(input.group),
      lag: await progress.lag(input),
    })),
  );
}

export interface OpenRun extends Pick<Report, 'id' | 'definition' | 'kind' | 'startedAt'> {
  read: number;
  size?: number;
}

export async function openRunsOf({ topics }: Pipeline): Promise<OpenRun[]> {
  const kept = await Promise.all(
    Array.from({ length: topics.runs.topic.partitions }, (_, partition) => RunStore.load(topics, partition)),
  );
  return kept
    .flatMap(({ reducer }) => reducer.states)
    .flatMap(({ definition, runs }) =>
      runs.map(({ id, kind, startedAt, accepted, rejected, size }) => ({
        id,
        definition,
        kind,
        startedAt: new Date(startedAt).toISOString(),
        read: accepted + rejected,
        size,
      })),
    );
}
