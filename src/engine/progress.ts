import { type Admin, lagBehind } from '../clients/kafka/admin.js';
import { distinct } from '../model/collections.js';
import { waitingFor } from '../runtime/watchdog.js';
import { retry, type Task, until } from '../runtime/waiting.js';
import { type Definition, isLive } from './definition.js';
import type { PipelineConfig } from './pipeline.js';
import type { Component, StageDeclaration } from './plugin.js';

/** The engine's stages other than normalize. The runs have the role `sink` even on a site with no connection. */
export const ENGINE_STAGES = {
  crawl: { name: 'crawl', role: 'crawl', topics: ['crawl-orders'] },
  merge: { name: 'merge', role: 'merge', topics: ['facts'] },
  runs: { name: 'sink-runs', role: 'sink', topics: ['runs'] },
} satisfies Record<string, StageDeclaration>;

/** One consumer group on one topic. */
export interface StageInput {
  stage: string;
  group: string;
  topic: string;
  /** For a stage that writes back to its topic: a barrier waits up to this many times, while the topic grows. */
  rounds?: number;
}

/** A failure goes from its job to a path, on to the path's table, to that table's new name, and to its readers. */
const FOLLOW_UP_ROUNDS = 5;

/** The group of a declared stage on each of its topics. `suffix` tells the instances of a plugin apart. */
export function inputsOf(prefix: string, { name, topics }: StageDeclaration, suffix?: string): StageInput[] {
  const stage = suffix === undefined ? name : `${name}.${suffix}`;
  return topics.map((topic) => ({ stage, group: `${prefix}.${stage}`, topic: `${prefix}.${topic}` }));
}

/** The same for a stage that reads one topic. */
export function inputOf(prefix: string, stage: StageDeclaration, suffix?: string): StageInput {
  return inputsOf(prefix, stage, suffix)[0] as StageInput;
}

/** A dry run has a group of its own, so the live run later reads the topics from their start. */
function sourceInputs(prefix: string, definition: Definition): [StageInput, ...StageInput[]] {
  const { name, topics, source } = definition;
  const stage = `${isLive(definition) ? 'normalize' : 'dry-run'}.${name}`;
  const input = (topic: string): StageInput => ({ stage, group: `${prefix}.${stage}`, topic });
  return [input(`${prefix}.${source.input}`), ...distinct(topics).map(input)];
}

/** Every consumer group of the deployment, in the order in which data passes through them. */
export function allInputs({ kafka: { prefix }, definitions, sources, sinks }: PipelineConfig): StageInput[] {
  const of = (components: Component[]): StageInput[] => components.flatMap(({ needs }) => needs.inputs);
  return [
    ...of(sources),
    ...definitions.flatMap((definition) => sourceInputs(prefix, definition)),
    inputOf(prefix, ENGINE_STAGES.merge),
    ...of(sinks.filter((sink) => sink.target !== undefined)),
    inputOf(prefix, ENGINE_STAGES.runs),
    ...of(sinks.filter((sink) => sink.target === undefined)),
  ];
}

/** Offset barriers: waits for consumer groups. A stage commits only after it has published, so a commit proves the output. */
export class Progress {
  readonly merge: StageInput;
  /** The same, with the follow-ups that merge writes back to `facts`. */
  readonly mergeInFull: StageInput;
  readonly runs: StageInput;
  /** The latest question about each input's commits. */
  private readonly polls = new Map<string, { askedAt: number; committed: Promise<Map<number, number>> }>();

  constructor(
    private readonly admin: Admin,
    private readonly prefix: string,
  ) {
    this.merge = inputOf(prefix, ENGINE_STAGES.merge);
    this.mergeInFull = { ...this.merge, rounds: FOLLOW_UP_ROUNDS };
    this.runs = inputOf(prefix, ENGINE_STAGES.runs);
  }

  /** The first is the input of the definition's source, and the others are its producers' topics. */
  sourceInputs(definition: Definition): [StageInput, ...StageInput[]] {
    return sourceInputs(this.prefix, definition);
  }

  async lag({ group, topic }: StageInput): Promise<number> {
    return this.admin.lag(group, topic, await this.admin.extents(topic));
  }

  /** Resolves once each input in turn is past what its topic held when the input before it was. */
  async passed(inputs: readonly StageInput[], task: Task): Promise<void> {
    for (const input of inputs) {
      let reached: string | undefined;
      for (let round = 0; round < (input.rounds ?? 1); round += 1) {
        const extents = await retry(() => this.admin.extents(input.topic), task);
        const ends = JSON.stringify([...extents]);
        if (ends === reached) break;
        await this.past(input, extents, task);
        reached = ends;
      }
    }
  }

  /** Resolves once every fact published so far is in `catalog`, with all that follows from it. */
  merged(task: Task): Promise<void> {
    return this.passed([this.mergeInFull], task);
  }

  private async past(
    input: StageInput,
    extents: Awaited<ReturnType<Admin['extents']>>,
    task: Task,
  ): Promise<void> {
    let lookedAt = performance.now();
    const isPast = async (): Promise<boolean> => {
      try {
        return lagBehind(extents, await this.committedSince(input, lookedAt)) === 0;
      } finally {
        lookedAt = performance.now();
      }
    };
    const past = until(() => retry(isPast, task), task.signal);
    await waitingFor(`The stage ${input.stage}`, past);
  }

  /** An outage leaves a waiting run for each window that it lasts. They share answers, or they would flood the broker. */
  private committedSince({ group, topic }: StageInput, since: number): Promise<Map<number, number>> {
    const key = `${group} ${topic}`;
    const latest = this.polls.get(key);
    if (latest && latest.askedAt > since) return latest.committed;
    const committed = this.admin.committed(group, topic);
    this.polls.set(key, { askedAt: performance.now(), committed });
    return committed;
  }
}
