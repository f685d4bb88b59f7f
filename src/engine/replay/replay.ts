/**
 * `replay --from source`. History is folded here under today's rules, and only its difference from `catalog`
 * goes to merge, so the pipeline keeps running and what is right stays untouched. A reconcile follows.
 */
import { randomUUID } from 'node:crypto';
import { chunks } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { gap } from '../../model/gaps.js';
import { subjectId } from '../../model/ref.js';
import { factOfRemoval } from '../../model/removal.js';
import { addGap } from '../../model/report.js';
import { saidBy, type Subject } from '../../model/subject.js';
import { DAY, fromMillis } from '../../model/time.js';
import type { SpillMap } from '../../runtime/spill-map.js';
import { progressCounter, type Tell } from '../../runtime/streams.js';
import { VERSION } from '../../runtime/version.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { CatalogLog } from '../catalog/log.js';
import { readResults } from '../catalog/results-log.js';
import type { Definition } from '../definition.js';
import type { Engine } from '../engine.js';
import type { Fact } from '../facts.js';
import { Checkpoint, correctionsFor, Fold, Stored } from './fold.js';
import { History } from './history.js';

const FACTS_PER_WRITE = 2000;
const PROGRESS_EVERY_MS = 2000;
/** Saving a checkpoint may take one part of the time in this many. */
const WORK_PER_CHECKPOINT = 10;

export class SourceReplay {
  private readonly history: History;
  private readonly checkpoint: Checkpoint;

  constructor(
    private readonly pipeline: Engine,
    private readonly definition: Definition,
    private readonly task: Task,
    private readonly tell: Tell,
  ) {
    this.history = new History(pipeline, definition);
    // The other definitions have a say in whose an event is.
    const rules = pipeline.config.definitions.map((one) => ({ ...one, source: one.type }));
    this.checkpoint = new Checkpoint(pipeline.redis, definition.name, digest([VERSION, rules]));
  }

  /** Gives the id of the run whose report will tell the outcome. */
  async start(): Promise<string> {
    const { pipeline, definition, tell } = this;
    const lossesBefore = await this.retrying(() => this.history.losses());
    for (const loss of lossesBefore) tell(loss);
    if (lossesBefore.length > 0)
      tell(`History is not whole, so this replay of ${definition.name} only adds, and removes nothing`);

    // In this order: whatever is in the catalog then stems from a record that is read afterwards.
    const stored = await this.retrying(() => this.readCatalog());
    const fold = await this.retrying(() => this.readHistory());
    fold.finish(
      await this.retrying(() => this.readRemovals()),
      progressCounter(tell, (done) => `Worked out what follows from ${done} subjects`),
    );

    // Retention may have struck meanwhile.
    const losses = await this.retrying(() => this.history.losses());
    const { accepted, rejected, skipped, effects } = fold.tally;
    for (const loss of losses) addGap(effects, gap('HISTORY_INCOMPLETE', definition.name, loss));
    const { facts, removals } = correctionsFor(definition.name, stored, fold.subjects, {
      isWhole: losses.length === 0,
      now: fromMillis(Date.now()),
      count: progressCounter(tell, (done) => `Compared ${done} subjects with the catalog topic`),
    });

    const run = randomUUID();
    const runLog = { definition: definition.name, dryRun: false };
    tell(`History gives ${fold.subjects.size} subjects. Sending ${facts.size} corrections as run ${run}`);
    // The command goes on to wait for the report, and needs these files no longer.
    for (const map of [stored.subjects, stored.checks, fold.subjects]) map.clear();
    await this.retrying(() => pipeline.append(runLog, { type: 'open', run, kind: 'replay' }));
    await this.publish(facts, run);
    await this.retrying(() =>
      pipeline.append(runLog, { type: 'replayed', run, accepted, rejected, skipped, effects, removals }),
    );
    await this.retrying(() => this.checkpoint.discard());
    return run;
  }

  /** Lineage and results go last, so that a stage which sees them knows that their datasets' facts are in the topic. */
  private async publish(facts: SpillMap<Fact>, run: string): Promise<void> {
    const cause = { definition: this.definition.name, run };
    const count = progressCounter(this.tell, (done) => `Sent ${done} of ${facts.size} corrections`);
    for (const isSecondTurn of [false, true]) {
      for (const some of chunks(facts.values(), FACTS_PER_WRITE)) {
        const ofTurn = some.filter(({ ref }) => (ref?.type !== 'dataset') === isSecondTurn);
        await this.retrying(() => this.pipeline.facts.publish([{ cause, facts: ofTurn }]));
        count(ofTurn.length);
      }
    }
    facts.clear();
  }

  private async readCatalog(): Promise<Stored> {
    const { pipeline, definition, task } = this;
    const { progress } = pipeline;
    // Facts that are still under way may have been made by yesterday's rules.
    if ((await progress.lag(progress.merge)) > 0)
      this.tell('Waiting for merge to catch up (is tributary serve running?)');
    await progress.merged(task);
    this.tell('Reading the catalog topic');
    const stored = new Stored();
    const count = progressCounter(this.tell, (done) => `Found ${done} subjects in the catalog topic`);
    for await (const subject of new CatalogLog(pipeline.topics.catalog).scan(task.signal)) {
      if (saidBy(subject, [definition.name]).length > 0) stored.subjects.set(subjectId(subject.ref), subject);
      count();
    }
    for await (const results of readResults(pipeline.topics.results, definition.name, {}))
      stored.addResults(results);
    return stored;
  }

  private async readHistory(): Promise<Fold> {
    const partitions = (await this.history.partitions()).map((one) => ({
      ...one,
      key: `${one.topic}[${one.partition}]`,
    }));
    const saved = await this.checkpoint.load();
    // A position past the end is that of a topic which has been created anew.
    const fold =
      saved && partitions.every(({ key, end }) => (saved.tally.positions[key] ?? 0) <= end)
        ? saved
        : new Fold();
    const { positions } = fold.tally;
    const nextIn = ({ key, start }: (typeof partitions)[number]): number =>
      Math.max(start, positions[key] ?? 0);
    const progress = (): string => {
      const sum = (offsetOf: typeof nextIn): number =>
        partitions.reduce((total, one) => total + offsetOf(one) - one.start, 0);
      return `${sum(nextIn)} of ${sum(({ end }) => end)} records`;
    };
    if (fold === saved) this.tell(`Going on after ${progress()}`);

    let [tellAt, saveAt] = [0, 0];
    for (const partition of partitions) {
      for await (const { verdicts, next } of this.history.read(partition, nextIn(partition))) {
        this.task.signal.throwIfAborted();
        fold.addVerdicts(verdicts);
        positions[partition.key] = next;
        const now = Date.now();
        if (now >= saveAt) {
          await this.checkpoint.save(fold);
          saveAt = now + Math.max(PROGRESS_EVERY_MS, (Date.now() - now) * WORK_PER_CHECKPOINT);
        }
        if (now < tellAt) continue;
        this.tell(`Read ${progress()}`);
        tellAt = now + PROGRESS_EVERY_MS;
      }
    }
    await this.checkpoint.save(fold);
    return fold;
  }

  /** A replay decides no removal of its own, but for those that earlier replays found, which it finds anew. */
  private async readRemovals(): Promise<Subject[]> {
    const { name } = this.definition;
    const facts: Subject[] = [];
    for await (const { value } of this.pipeline.topics.removals.readAll()) {
      if (value.definition !== name) continue;
      // The withdrawal of an event with a wrong clock has that event's date, and would outrank every true one.
      const tomorrow = fromMillis(Date.now()) + DAY;
      const decided = value.removals.filter(
        ({ reason, at = 0 }) => reason !== 'NOT_IN_HISTORY' && at <= tomorrow,
      );
      for (const removal of decided) facts.push(factOfRemoval(removal, name));
    }
    return facts;
  }

  private retrying<T>(work: () => Promise<T>): Promise<T> {
    return retry(work, this.task);
  }
}
