/** Merge and the runs in one process, with no Kafka and no Redis: for `preview` and dry runs. */
import { randomUUID } from 'node:crypto';
import { Report } from '../../model/report.js';
import type { Subject } from '../../model/subject.js';
import type { Task } from '../../runtime/waiting.js';
import type { Definition } from '../definition.js';
import { type Delivery, type Known, recheckOf } from '../facts.js';
import type { Inheritance } from '../inheritance/inheritance.js';
import { Intake, type Verdict } from '../intake.js';
import { merge } from '../merge/merge.js';
import { Outcomes } from '../outcomes.js';
import { type Cause, ResultRecord, RunEntry } from '../records.js';
import { decideAndCarryOut, needsDecision, type RunContext } from '../runs/decide.js';
import { RunReducer } from '../runs/state.js';
import type { LocalContext, LocalSink, Merged } from '../sink.js';
import type { Judged } from '../source.js';

export class LocalEngine<S extends LocalSink = LocalSink> {
  readonly subjects = new Map<string, Known>();
  private readonly reducer = new RunReducer();

  /** With no `inheritance`, inherited tags stay as they are. That suits a caller that has only some definitions. */
  constructor(
    readonly sink: S,
    private readonly inheritance?: Inheritance,
  ) {}

  /** Takes the records as one batch, and gives its report. */
  async runBatch(definition: Definition, id: string, records: Iterable<Judged>, task: Task): Promise<Report> {
    const intake = new Intake(definition, id);
    for (const { member, verdict } of records) intake.add(member?.index ?? 0, member, verdict);
    const context = this.context(definition, task);
    await context.append(intake.read);
    await context.deliver(intake.deliveries());
    const state = await context.state();
    if (state.runs.some((run) => run.id === id && needsDecision(run, state, context)))
      await decideAndCarryOut(id, context);
    return this.close(definition, id);
  }

  /** Takes the verdicts as one window of a stream, a stretch at a time. With none there is no report. */
  async runWindow(
    definition: Definition,
    stretches: AsyncIterable<Verdict[]>,
    task: Task,
  ): Promise<Report | undefined> {
    const context = this.context(definition, task);
    for await (const verdicts of stretches) {
      const intake = new Intake(definition, randomUUID());
      verdicts.forEach((verdict, index) => intake.add(index, undefined, verdict));
      await context.append({ ...intake.read, windowLimit: Infinity });
      await context.deliver(intake.deliveries());
    }
    const [window] = (await context.state()).runs;
    return window && this.close(definition, window.id);
  }

  close({ name }: Definition, run: string): Report {
    const report = this.append(name, { type: 'close', run });
    if (!report) throw new Error(`The run ${run} is not open`);
    return report;
  }

  /** `results` stand for the `results` topic. */
  context(definition: Definition, task: Task, results: ResultRecord[] = []): RunContext {
    const { sink } = this;
    const appendOutcomes = (outcomes: Outcomes): Promise<void> => {
      for (const one of outcomes.entries(sink.definitions)) this.append(one.definition, one.entry);
      return Promise.resolve();
    };
    return {
      ...task,
      definition,
      deployment: sink.deployment,
      target: sink.target(definition, task, (outcomes) => this.sinkContext(outcomes, task)),
      graceMs: 0,
      tell: () => undefined,
      state: () => Promise.resolve(this.reducer.stateOf({ definition: definition.name, dryRun: true })),
      append: (entry) => {
        this.append(definition.name, entry);
        return Promise.resolve();
      },
      appendOutcomes,
      subjects: () => Array.from(this.subjects.values(), ({ subject }) => subject),
      results: (cause) => [results.map((result) => ({ ...result, causes: [cause] }))],
      deliver: async (facts) => appendOutcomes(await this.deliver(facts, task)),
      publishResults: async (some) => {
        const outcomes = new Outcomes();
        await sink.write({ changed: [], results: some }, this.sinkContext(outcomes, task));
        await appendOutcomes(outcomes);
      },
      // Here nothing lags, and nothing is ever replayed.
      catchUp: () => Promise.resolve(),
      copyResults: () => Promise.resolve(),
      record: () => Promise.resolve(),
    };
  }

  /** Carries the facts through merge and the sink. */
  async deliver(facts: Delivery[], task: Task): Promise<Outcomes> {
    const outcomes = new Outcomes();
    const { changed, results } = this.merge(facts, outcomes);
    const tagged = facts[0] ? await this.carryTags(facts[0].cause, outcomes) : [];
    await this.sink.write({ changed: changed.concat(tagged), results }, this.sinkContext(outcomes, task));
    return outcomes;
  }

  private async carryTags(cause: Cause, outcomes: Outcomes): Promise<Merged['changed']> {
    const get = (ids: string[]): Subject[] => ids.flatMap((id) => this.subjects.get(id)?.subject ?? []);
    const facts = (await this.inheritance?.corrections(get)) ?? [];
    return this.merge([{ cause, facts }], outcomes).changed;
  }

  private merge(deliveries: Delivery[], outcomes: Outcomes): Merged {
    const merged: Merged = { changed: [], results: [] };
    for (let facts = deliveries; facts.length > 0;) {
      const { updates, followUps, results } = merge(facts, this.subjects, outcomes);
      for (const { id, subject, meaning } of updates) this.subjects.set(id, { subject, meaning });
      const news = updates.filter(({ isNews }) => isNews);
      for (const { id, subject } of news) this.inheritance?.note(id, subject);
      merged.changed = merged.changed.concat(news);
      merged.results = merged.results.concat(results);
      facts = followUps;
    }
    return merged;
  }

  private sinkContext(outcomes: Outcomes, task: Task): LocalContext {
    return {
      ...task,
      outcomes,
      recheck: (subjects, recheck) => this.merge([recheckOf(subjects, { recheck })], outcomes),
    };
  }

  private append(definition: string, entry: RunEntry): Report | undefined {
    return this.reducer.apply({ definition, dryRun: true, at: Date.now(), entry }, definition);
  }
}
