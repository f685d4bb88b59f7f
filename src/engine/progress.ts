import { type Admin, lagBehind } from '../clients/kafka/admin.js';
import { distinctBy } from '../model/collections.js';
import { waitingFor } from '../runtime/pulse.js';
import { retry, type Task, until } from '../runtime/waiting.js';
import { type Definition, type DestinationName, isLive } from './definition.js';
import type { StageDeclaration } from './plugin.js';

/** Each stage after normalize, and the topic that it reads. */
export const STAGE_INPUTS = {
  merge: 'facts',
  resolve: 'catalog',
  sink: 'changes',
  'sink-flows': 'flows',
  'sink-quality': 'results',
  'sink-runs': 'runs',
} as const;
export type Stage = keyof typeof STAGE_INPUTS;

/** One consumer group on one topic. */
export interface StageInput {
  stage: string;
  group: string;
  topic: string;
}

export type Hop = StageInput;

/** The group of a declared stage on each of its topics. `suffix` tells the instances of a plugin apart. */
export function inputsOf(prefix: string, { name, topics }: StageDeclaration, suffix?: string): StageInput[] {
  const stage = suffix === undefined ? name : `${name}.${suffix}`;
  return topics.map((topic) => ({ stage, group: `${prefix}.${stage}`, topic: `${prefix}.${topic}` }));
}

function stageHop(prefix: string, stage: Stage): Hop {
  return { stage, group: `${prefix}.${stage}`, topic: `${prefix}.${STAGE_INPUTS[stage]}` };
}

function crawlHop(prefix: string): Hop {
  return { stage: 'crawl', group: `${prefix}.crawl`, topic: `${prefix}.crawl-orders` };
}

/** A dry run has a group of its own, so the live run later reads the topics from their start. */
function sourceHops(prefix: string, definition: Definition): [Hop, ...Hop[]] {
  const { name, topics, dataform } = definition;
  const stage = `${isLive(definition) ? 'normalize' : 'dry-run'}.${name}`;
  const hop = (topic: string): Hop => ({ stage, group: `${prefix}.${stage}`, topic });
  return [hop(`${prefix}.${dataform ? 'crawls' : 'inbox'}`), ...[...new Set(topics)].map(hop)];
}

/** A destination's one group reads several topics. OpenLineage has no place for the reports of runs. */
function exportHops(prefix: string, { name, type }: DestinationName): [Hop, ...Hop[]] {
  const stage = `export.${name}`;
  const hop = (topic: string): Hop => ({ stage, group: `${prefix}.${stage}`, topic: `${prefix}.${topic}` });
  return [hop('catalog'), hop('results'), ...(type === 'BIGQUERY' ? [hop('reports')] : [])];
}

/** In the order in which these definitions' events pass through them. */
export function allHops(prefix: string, definitions: readonly Definition[]): Hop[] {
  return [
    ...(definitions.some(({ schedule }) => schedule) ? [crawlHop(prefix)] : []),
    ...definitions.flatMap((definition) => sourceHops(prefix, definition)),
    ...Object.keys(STAGE_INPUTS).map((stage) => stageHop(prefix, stage as Stage)),
    ...distinctBy(
      definitions.flatMap(({ destinations }) => destinations),
      ({ name }) => name,
    ).flatMap((destination) => exportHops(prefix, destination)),
  ];
}

/** Merge comes twice, as it writes its follow-ups back to `facts`. */
export const TO_ENTITIES: Stage[] = ['merge', 'merge', 'resolve', 'sink'];

/** Where the consumer groups stand. A stage commits only after it has published, so a commit proves the output. */
export class Progress {
  /** The latest question about each hop's commits. */
  private readonly polls = new Map<string, { askedAt: number; committed: Promise<Map<number, number>> }>();

  constructor(
    private readonly admin: Admin,
    private readonly prefix: string,
  ) {}

  hop(stage: Stage): Hop {
    return stageHop(this.prefix, stage);
  }

  crawlHop(): Hop {
    return crawlHop(this.prefix);
  }

  sourceHops(definition: Definition): [Hop, ...Hop[]] {
    return sourceHops(this.prefix, definition);
  }

  exportHops(destination: DestinationName): [Hop, ...Hop[]] {
    return exportHops(this.prefix, destination);
  }

  async lag({ group, topic }: Hop): Promise<number> {
    return this.admin.lag(group, topic, await this.admin.extents(topic));
  }

  /** Resolves once each hop in turn is past what its topic held when the hop before it was. */
  async passed(hops: readonly Hop[], task: Task): Promise<void> {
    for (const hop of hops) {
      const extents = await retry(() => this.admin.extents(hop.topic), task);
      let lookedAt = performance.now();
      const isPast = async (): Promise<boolean> => {
        try {
          return lagBehind(extents, await this.committedSince(hop, lookedAt)) === 0;
        } finally {
          lookedAt = performance.now();
        }
      };
      const past = until(() => retry(isPast, task), task.signal);
      await waitingFor(`The stage ${hop.stage}`, past, task);
    }
  }

  /** Resolves once every fact published so far is in `catalog`. */
  merged(task: Task): Promise<void> {
    return this.passed([this.hop('merge'), this.hop('merge')], task);
  }

  /** Resolves once every fact published so far has reached its entity. */
  entitiesWritten(task: Task): Promise<void> {
    return this.passed(
      TO_ENTITIES.map((stage) => this.hop(stage)),
      task,
    );
  }

  /** Resolves once every fact published so far has had all its effects. */
  async allWritten(task: Task): Promise<void> {
    await this.entitiesWritten(task);
    await this.passed([this.hop('sink-flows'), this.hop('sink-quality')], task);
  }

  /** An outage leaves a waiting run for each window that it lasts. They share answers, or they would flood the broker. */
  private committedSince({ group, topic }: Hop, since: number): Promise<Map<number, number>> {
    const key = `${group} ${topic}`;
    const latest = this.polls.get(key);
    if (latest && latest.askedAt > since) return latest.committed;
    const committed = this.admin.committed(group, topic);
    this.polls.set(key, { askedAt: performance.now(), committed });
    return committed;
  }
}
