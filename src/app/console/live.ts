import { CatalogLog } from '../../engine/catalog/log.js';
import { readDeadLetters } from '../../engine/dead-letters/letters.js';
import { EXPORT_REPORTS } from '../../engine/export/reports.js';
import { openRunsOf, problemsOf, stagesOf } from '../../engine/monitor/problems.js';
import type { Pipeline } from '../../engine/pipeline.js';
import type { Problem } from '../../engine/problem.js';
import { viewRulesOf } from '../../engine/view.js';
import { lastActivityOf } from '../../model/graph/summarize.js';
import type { LastActivity } from '../../model/graph/summary.js';
import type { HistoryAnswer } from '../../model/history/answer.js';
import { readHistory } from '../../model/history/history.js';
import type { Report } from '../../model/report.js';
import { messageOf } from '../../runtime/errors.js';
import { yieldingToOthers } from '../../runtime/streams.js';
import { allFinished, retry, sleep, type Task, untilAborted } from '../../runtime/waiting.js';
import { tenantsOf } from '../../sinks/blindata/plugin.js';
import { placesIn } from '../../sinks/blindata/resolve/planned-places.js';
import { ConsoleSettings } from '../config/console.js';
import type { Config } from '../config/load.js';
import { CatalogIndex } from './catalog-index.js';
import type { Activity, Knowledge, OpenedLetter } from './core/knowledge.js';
import { keepLatest } from './core/latest.js';
import { RunLog } from './core/run-log.js';
import { RecentSearches } from './core/walk-pages.js';
import { GapWatcher } from './gap-watcher.js';
import { LetterBox, LETTERS_READ_BACK, openedLetter } from './letter-box.js';
import { factsOfDefinition, whereaboutsOf } from './whereabouts.js';
import { Tail } from './tail.js';
import { listen } from './server.js';

const POLL_MS = 1000;
const WRITES_READ_BACK = 100_000;
/** However many people watch, the brokers are asked no more often. */
const ANSWER_KEPT_MS = 3000;
/** A history, or the Systems of a Blindata that is down, can take seconds. They are kept this many times as long. */
const SLOW_ANSWER_REST = 20;
const LONGEST_KEPT_MS = 60_000;
const WATCHED_SUBJECTS = 100;
/** Open pages ask again every few seconds, and a report or a dead letter can be large. */
const RECORDS_KEPT_OPEN = 4;

/** The role `console`: follows the topics and serves the page until the task is aborted. */
export async function runConsole(pipeline: Pipeline<Config>, { signal: outer, log }: Task): Promise<void> {
  const stop = new AbortController();
  const task = { signal: AbortSignal.any([outer, stop.signal]), log };
  const deployment = new Deployment(pipeline);
  const work = [
    listen(pipeline.config.console ?? ConsoleSettings.parse({}), deployment.knowledge(task), task),
    untilAborted(task.signal, () => deployment.follow(task)),
  ];
  await allFinished(work.map((one) => one.finally(() => stop.abort())));
}

/** What the topics of a deployment say. */
class Deployment {
  private readonly index: CatalogIndex;
  private readonly catalogLog: CatalogLog;
  /** By subject id, for the subjects whose pages were open last. */
  private readonly lastActivities = new Map<string, () => Promise<LastActivity>>();
  private readonly histories = new Map<string, () => Promise<HistoryAnswer>>();
  private readonly runs = new RunLog();
  private readonly letters = new LetterBox();
  private readonly gapWatcher: GapWatcher;
  private readonly tails: Record<'retries' | 'letters' | 'reports' | 'catalog', Tail> & { writes?: Tail };
  private hasCaughtUp = false;
  private trouble?: string;

  constructor(private readonly pipeline: Pipeline<Config>) {
    const { catalog, reports, retries, 'dead-letters': deadLetters } = pipeline.topics;
    this.index = new CatalogIndex(catalog, pipeline.config.definitions);
    this.catalogLog = CatalogLog.indexed(catalog);
    this.gapWatcher = new GapWatcher(
      (jobs) => this.index.lastRuns(jobs),
      () => openRunsOf(pipeline),
    );
    this.tails = {
      retries: new Tail(retries.topic, (records) =>
        this.letters.settle(records.flatMap((record) => retries.decode(record) ?? [])),
      ),
      letters: new Tail(deadLetters, (records) => this.letters.take(records), LETTERS_READ_BACK),
      reports: new Tail(reports.topic, (records) => {
        for (const record of records) {
          const report = reports.decode(record);
          if (report) this.runs.add(`${record.partition}-${record.offset}`, report);
        }
        this.gapWatcher.noteReport();
      }),
      catalog: new Tail(catalog.topic, async (records, signal) =>
        this.index.take(await this.catalogLog.changes(records, signal)),
      ),
    };
    const writes = pipeline.config.destinations.length > 0 ? pipeline.topic(EXPORT_REPORTS) : undefined;
    if (writes) {
      this.tails.writes = new Tail(
        writes.topic,
        (records) => {
          for (const report of records.flatMap((record) => writes.decode(record) ?? []))
            this.runs.addWrite(report);
        },
        WRITES_READ_BACK,
      );
    }
  }

  async follow(task: Task): Promise<never> {
    const catchUp = async (): Promise<void> => {
      try {
        await allFinished(Object.values(this.tails).map((tail) => tail.catchUp(task.signal)));
        [this.hasCaughtUp, this.trouble] = [true, undefined];
      } catch (error) {
        this.trouble = messageOf(error);
        throw error;
      }
    };
    const known = this.knowledge(task);
    for (;;) {
      await retry(() => this.gapWatcher.step(known, catchUp), task);
      await sleep(POLL_MS, task.signal);
    }
  }

  knowledge({ signal, log }: Task): Knowledge {
    const { config } = this.pipeline;
    const tenants = tenantsOf(this.pipeline);
    const { graph } = this.index;
    return {
      graph,
      runs: this.runs,
      definitions: config.definitions.map(factsOfDefinition),
      report: keptOpen((key) => this.reportAt(key)),
      whereabouts: (id, detail) =>
        whereaboutsOf(detail, graph.nodes.get(id)?.name, { definitions: config.definitions, tenants }),
      lastActivity: (id) => {
        const ask = this.lastActivities.get(id) ?? shared(() => this.readLastActivity(id, signal));
        keepLatest(this.lastActivities, id, ask, WATCHED_SUBJECTS);
        return ask();
      },
      history: (id) => {
        const ask = this.histories.get(id) ?? shared(() => this.readHistory(id, signal), SLOW_ANSWER_REST);
        keepLatest(this.histories, id, ask, WATCHED_SUBJECTS);
        return ask();
      },
      answerContext: shared(
        async () => ({
          graph,
          placeOf: await placesIn(graph, config.definitions, tenants, log),
          lastRuns: (ids: string[]) => Promise.resolve(this.index.lastRuns(ids)),
        }),
        SLOW_ANSWER_REST,
      ),
      searches: new RecentSearches(),
      live: {
        activity: shared(() => this.activity()),
        problems: shared(() => this.problems()),
        letters: this.letters,
        openLetter: keptOpen((offset) => this.letterAt(offset)),
        hasOlderLetters: () => this.letters.hasOverflowed || this.tails.letters.hasSkipped,
        reading: () => ({ share: this.shareRead(), trouble: this.trouble }),
      },
    };
  }

  /** It is read when a page asks for it, so a job run costs the console nothing. */
  private async readLastActivity(id: string, signal: AbortSignal): Promise<LastActivity> {
    for await (const subject of this.catalogLog.get([id], signal))
      return lastActivityOf(subject, this.pipeline.config.definitions.map(viewRulesOf));
    return {};
  }

  private readHistory(id: string, signal: AbortSignal): Promise<HistoryAnswer> {
    const rules = this.pipeline.config.definitions.map(viewRulesOf);
    // A table can have thousands of jobs, and other requests must not wait for all their histories.
    return readHistory(id, (ids) => yieldingToOthers(this.catalogLog.get(ids, signal), signal), rules);
  }

  private shareRead(): number {
    if (this.hasCaughtUp) return 1;
    const sum = (key: 'done' | 'total'): number =>
      Object.values(this.tails).reduce((all, { progress }) => all + progress[key], 0);
    return Math.min(0.99, sum('done') / (sum('total') || 1));
  }

  private async activity(): Promise<Activity> {
    const { pipeline } = this;
    const [stages, openRuns] = await Promise.all([stagesOf(pipeline), openRunsOf(pipeline)]);
    return { stages, openRuns };
  }

  private problems(): Promise<Problem[]> {
    const oldestFirst = this.letters.latest().reverse();
    return problemsOf(
      this.pipeline,
      oldestFirst.map(({ letter }) => letter),
    );
  }

  private async letterAt(offset: number): Promise<OpenedLetter | undefined> {
    for await (const dead of readDeadLetters(this.pipeline.topics['dead-letters'], offset, offset + 1))
      return openedLetter(dead);
    return undefined;
  }

  private async reportAt(key: string): Promise<Report | undefined> {
    const { reports } = this.pipeline.topics;
    const [partition, offset = -1] = /^\d+-\d+$/.test(key) ? key.split('-').map(Number) : [];
    const extent = (await reports.topic.extents()).find((one) => one.partition === partition);
    if (!extent || offset < extent.start || offset >= extent.end) return undefined;
    for await (const { value } of reports.read(extent.partition, offset, offset + 1)) return value;
    return undefined;
  }
}

/** Remembers the last few records that were found. A record never changes. */
function keptOpen<K, V>(read: (key: K) => Promise<V | undefined>): (key: K) => Promise<V | undefined> {
  const kept = new Map<K, V>();
  return async (key) => {
    const value = kept.get(key) ?? (await read(key));
    if (value !== undefined) keepLatest(kept, key, value, RECORDS_KEPT_OPEN);
    return value;
  };
}

/**
 * Gives all who ask the answer that is under way, or that came a moment ago. A slow answer is kept for `rest` times as
 * long as it took.
 */
function shared<T>(ask: () => Promise<T>, rest = 0): () => Promise<T> {
  let last: { expiresAt: number; answer: Promise<T> } | undefined;
  return () => {
    if (last && performance.now() < last.expiresAt) return last.answer;
    const start = performance.now();
    const keep = (milliseconds: number): void => {
      last = { expiresAt: performance.now() + Math.max(ANSWER_KEPT_MS, milliseconds), answer };
    };
    const answer = ask();
    answer.then(
      () => keep(Math.min(LONGEST_KEPT_MS, rest * (performance.now() - start))),
      () => keep(0),
    );
    last = { expiresAt: Infinity, answer };
    return answer;
  };
}
