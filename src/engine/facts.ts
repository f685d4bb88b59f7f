/**
 * Facts, and their form on the `facts` topic. Nearly every event repeats the last job run, so a statement's
 * content is sent once, and after that only its hash, its time and the offset of the record that has the content.
 */
import { LRUCache } from 'lru-cache';
import type { Entry, Received, TypedTopic } from '../clients/kafka/typed-topic.js';
import { chunks, getOrAdd, groupBy } from '../model/collections.js';
import { gap } from '../model/gaps.js';
import type { Past } from '../model/past.js';
import type { Ref } from '../model/ref.js';
import type { Statement } from '../model/statement.js';
import { Subject } from '../model/subject.js';
import { Outcomes } from './outcomes.js';
import { Cause, FactsRecord } from './records.js';

/** With no statements, a fact only asks for its subject to be passed on again. */
export interface Fact {
  id: string;
  ref?: Ref;
  statements: Statement[];
  /** Of a fact that was joined from many events: the turning points among them. */
  past?: Past;
}

export interface Delivery {
  cause: Cause;
  facts: Fact[];
}

export interface Known {
  subject: Subject;
  /** `meaningOf(subject)`, if it has been worked out. */
  meaning?: string;
}

/** A subject that merge has changed. */
export interface Update extends Known {
  id: string;
  causes: Cause[];
  /** Whether the sinks must see the update. If not, only the subject's times have moved. */
  isNews: boolean;
}

export function recheckOf(ids: Iterable<string>, cause: Cause): Delivery {
  return {
    cause,
    facts: Array.from(new Set(ids), (id) => ({ id, statements: [] })),
  };
}

type WireFact = FactsRecord['facts'][number];

/** A fact that repeats an earlier one, and so has only hashes and times. */
export interface Repetition {
  fact: WireFact;
  partition: number;
  /** Whether the fact has lineage, and so must be published after the facts of its datasets. */
  hasEnds: boolean;
}

const FACTS_PER_RECORD = 200;
/** Far below the topic's retention, so that the content is still there when it is looked for. */
export const CONTENT_RESENT_AFTER_MS = 3_600_000;

export class FactWriter {
  private readonly contentAt = new LRUCache<string, number>({ max: 100_000, ttl: CONTENT_RESENT_AFTER_MS });

  constructor(private readonly typedTopic: TypedTopic<FactsRecord>) {}

  /** Lineage and results go last, so that a stage which sees them knows that their datasets' facts are in the topic. */
  async publish(deliveries: readonly Delivery[]): Promise<void> {
    const hasEnds = ({ statements }: Fact): boolean =>
      statements.some(({ content }) => ['lineage', 'check', 'result'].includes(content.kind));
    for (const isSecondTurn of [false, true]) {
      const entries = deliveries.flatMap(({ cause, facts }) => {
        const ofTurn = facts.filter((fact) => hasEnds(fact) === isSecondTurn);
        return entriesOf(
          cause,
          ofTurn.map((fact) => ({ fact: this.abridge(fact), partition: this.partitionOf(fact.id) })),
        );
      });
      const written = await this.typedTopic.publish(entries);
      entries.forEach(({ value }, index) => {
        for (const { subject, statements } of value.facts) {
          for (const { hash, content } of statements)
            if (content) this.contentAt.set(subject + hash, written[index]?.offset);
        }
      });
    }
  }

  /** The same for facts whose content this writer has published before. */
  async repeat(cause: Cause, repetitions: readonly Repetition[]): Promise<void> {
    for (const isSecondTurn of [false, true]) {
      const ofTurn = repetitions.filter(({ hasEnds }) => hasEnds === isSecondTurn);
      await this.typedTopic.publish(entriesOf(cause, ofTurn));
    }
  }

  /** Where this writer has lately put the statement's content. */
  offsetOf(subject: string, hash: string): number | undefined {
    return this.contentAt.get(subject + hash);
  }

  partitionOf(subject: string): number {
    return this.typedTopic.topic.partitionOf(subject);
  }

  private abridge({ id, ref, statements: all, past }: Fact): WireFact {
    const statements = all.flatMap(({ hash, content, seen }): WireFact['statements'] => {
      const contentAt = this.offsetOf(id, hash);
      if (contentAt === undefined) return [{ hash, seen, content }];
      return seen.length > 0 ? [{ hash, seen, contentAt }] : [];
    });
    return {
      subject: id,
      ref: statements.some(({ content }) => content) ? ref : undefined,
      statements,
      past,
    };
  }
}

function entriesOf(
  cause: Cause,
  placed: readonly Pick<Repetition, 'fact' | 'partition'>[],
): (Entry<FactsRecord> & { value: FactsRecord })[] {
  return [...groupBy(placed, ({ partition }) => partition)].flatMap(([partition, ofPartition]) =>
    Array.from(chunks(ofPartition, FACTS_PER_RECORD), (some) => ({
      partition,
      key: cause.definition ?? 'recheck',
      value: { cause, facts: some.map(({ fact }) => fact) },
    })),
  );
}

/** Puts the content back: from the subject's state, from this batch, or else from the offset given. */
export async function restoreFacts(
  received: readonly Received<FactsRecord>[],
  known: ReadonlyMap<string, Known>,
  typedTopic: TypedTopic<FactsRecord>,
  outcomes: Outcomes,
): Promise<Delivery[]> {
  const earlier = new Map(received.map(({ record, value }) => [record.offset, Promise.resolve([value])]));
  const recordAt = (partition: number, offset: number): Promise<FactsRecord[]> =>
    getOrAdd(earlier, offset, async () => {
      for await (const { value } of typedTopic.read(partition, offset, offset + 1)) return [value];
      return [];
    });

  const deliveries: Delivery[] = [];
  for (const { record, value } of received) {
    const facts: Fact[] = [];
    for (const { subject: id, ref, statements, past } of value.facts) {
      const fact: Fact = { id, ref, statements: [], past };
      for (const { hash, seen, content: sent, contentAt = -1 } of statements) {
        const hasIt = (one: Pick<Statement, 'hash'>): boolean => one.hash === hash;
        let content = sent ?? known.get(id)?.subject.statements.find(hasIt)?.content;
        if (!content) {
          const first = (await recordAt(record.partition, contentAt))[0]?.facts.find(
            ({ subject }) => subject === id,
          );
          fact.ref ??= first?.ref;
          content = first?.statements.find(hasIt)?.content;
        }
        if (content) fact.statements.push({ hash, content, seen });
        else
          outcomes.report(
            [value.cause],
            gap('OFFSETS_LOST', record.topic, 'The content of a fact is no longer in the topic'),
          );
      }
      facts.push(fact);
    }
    deliveries.push({ cause: value.cause, facts });
  }
  return deliveries;
}
