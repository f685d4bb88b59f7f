/** Decides what each finished job of one project and one UTC day stands for, and gathers the runs of a statement into one item. */
import { hash } from 'node:crypto';
import { isServiceAccount } from '../../model/addresses.js';
import { distinct } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { type Gap, gap } from '../../model/gaps.js';
import { type Ref, refKey, storable } from '../../model/ref.js';
import { RUNS_REMEMBERED } from '../../model/sightings.js';
import { fromMillis } from '../../model/time.js';
import { type Analysis, type Analyzer, analyzeTransfer, type TableRead } from './analyzer.js';
import type { Job, Query, Transfer } from './client.js';
import { jobNamespaceOf } from './configuration.js';
import type { KnownAction, KnownJobs } from './known-jobs.js';
import type { Listing } from './listing.js';
import {
  actionLabelsOf,
  isFromDataform,
  isFromLineageProducer,
  isOwnExport,
  isScheduledQuery,
} from './origin.js';
import type { ReadCounter } from './read-counter.js';
import type { ActionItem, GoneItem, HistoryItem, JobItem, Mark } from './records.js';
import { procedureCalledBy, shownSql, tellingLiterals, templateOf } from './sql-text.js';

export interface DayContext {
  project: string;
  adHocQueries: boolean;
  listing: Listing;
  analyzer: Analyzer;
  /** The catalog is read only if a job needs it. */
  known: () => Promise<KnownJobs>;
}

export class DayReader {
  /** The runs of Dataform actions that the catalog does not have. */
  readonly unmatched: Mark['unmatched'] = [];
  readonly gaps = new Map<string, Gap>();
  private readonly executions = new Map<string, JobItem | ActionItem>();
  private readonly gone = new Map<string, GoneItem>();

  constructor(
    private readonly context: DayContext,
    private readonly counter: ReadCounter,
  ) {}

  get items(): HistoryItem[] {
    return [...this.executions.values(), ...this.gone.values()];
  }

  async add(job: Job): Promise<void> {
    const { work } = job;
    if (!work || !job.hadEffect || isOwnExport(job)) return;
    if (work.kind !== 'query') return this.addStatement(job, work, analyzeTransfer(work));
    if (isFromDataform(job)) return this.addAction(job, work);
    const analysis = await this.analyze(job, work);
    for (const table of analysis.dropped) this.addGone(job, table);
    const isAutomated = isScheduledQuery(job) || isServiceAccount(job.user ?? '');
    const { lineage, reads } = analysis;
    const isStatement = lineage.outputs.length > 0 && (isAutomated || this.context.adHocQueries);
    if (isStatement) await this.addStatement(job, work, analysis);
    // Lineage names a view, and not the tables behind it, so those count as read.
    const inLineage = isStatement ? lineage.used.map(({ dataset }) => dataset.name) : [];
    this.countReads(
      job,
      reads.filter(({ table }) => !inLineage.includes(table.name)),
    );
  }

  /** Adds the run of an action that the catalog has come to know since. Its reads have been counted already. */
  async addMatched(job: Job): Promise<void> {
    if (job.work?.kind === 'query') await this.completeActions(job, job.work);
  }

  private async addAction(job: Job, query: Query): Promise<void> {
    if (await this.completeActions(job, query)) return;
    // No lineage tells of this run, so its tables would otherwise look unused.
    this.countReads(job, (await this.analyze(job, query)).reads);
    const labels = actionLabelsOf(job);
    if (!labels) return;
    this.unmatched.push({ key: job.key, createdAt: job.createdAt, labels });
    if ((await this.context.known()).hasRepository(labels.repository)) return;
    const message = `Its actions run in ${this.context.project}, but no crawl has put them into the catalog`;
    this.gaps.set(labels.repository, gap('REPOSITORY_NOT_CRAWLED', labels.repository, message));
  }

  /** Gives the lineage of the job to its actions, if their crawl could not find it all. Says whether it has any action. */
  private async completeActions(job: Job, query: Query): Promise<boolean> {
    const known = await this.context.known();
    const labels = actionLabelsOf(job);
    const labelled = labels && known.actionsLabelled(labels);
    // Most actions need nothing, which saves a call for their child jobs.
    if (labelled && !labelled.some(({ awaitsExecutions }) => awaitsExecutions)) return labelled.length > 0;

    const { lineage, problem } = await this.analyze(job, query);
    const building = known.actionsBuilding(lineage);
    // Labels lose the case and the end of a name. If they fit several targets, or there are none, the output decides.
    const candidates =
      labelled && !hasOneTarget(labelled)
        ? building.filter((one) => labelled.includes(one))
        : (labelled ?? building);
    const actions = hasOneTarget(candidates) ? candidates : [];
    for (const { ref, definition: crawledBy, awaitsExecutions } of actions) {
      if (awaitsExecutions && lineage.used.length > 0)
        this.addRun(job, { type: 'action', job: ref, crawledBy, lineage, problem, runs: [] });
    }
    return actions.length > 0;
  }

  private async addStatement(
    job: Job,
    work: Query | Transfer,
    { lineage, problem }: Analysis,
  ): Promise<void> {
    if (lineage.outputs.length === 0) return;
    const kind = work.kind === 'query' && isScheduledQuery(job) ? 'scheduled_query' : work.kind;
    const ref = this.refOf(kind, work, lineage);
    const known = kind === 'scheduled_query' ? undefined : await this.context.known();
    if (known?.covers(lineage, isFromLineageProducer(job))) {
      // The statement became a job if it ran before the first of those events came.
      this.addGone(job, ref);
      return;
    }
    const item = this.addRun<JobItem>(job, { type: 'job', kind, job: ref, lineage, problem, runs: [] });
    if (work.kind === 'query') item.sql ??= shownSql(work.sql);
  }

  /** The name says what the statement writes, and ends with a hash that tells it from any other statement that does. */
  private refOf(kind: JobItem['kind'], work: Query | Transfer, lineage: Analysis['lineage']): Ref {
    const outputs = lineage.outputs.map(({ dataset }) => dataset);
    let subject = (kind === 'extract' ? lineage.inputs : outputs)[0]?.name;
    let identity: unknown[] = [lineage.inputs, outputs];
    if (work.kind === 'query') {
      const template = templateOf(work.sql);
      identity = [
        template,
        tellingLiterals(work.sql, kind === 'scheduled_query'),
        work.defaultProject,
        work.defaultDataset,
        work.isScript ? [] : outputs,
      ];
      // What a script writes can differ from run to run, so only its text may name it.
      if (work.isScript) subject = this.context.analyzer.firstOutputIn(work) ?? procedureCalledBy(template);
    }
    const name = [kind, subject, hash('sha256', JSON.stringify(identity)).slice(0, 8)]
      .filter(Boolean)
      .join(' ');
    return { type: 'job', namespace: jobNamespaceOf(this.context.project), name: storable(name) };
  }

  /** Gives the item that holds the run, which is an earlier one if that says the same. */
  private addRun<Item extends JobItem | ActionItem>({ key: jobKey, endedAt = 0 }: Job, fresh: Item): Item {
    const key = digest(fresh);
    const item = (this.executions.get(key) ?? fresh) as Item;
    this.executions.set(key, item);
    const runs = [...item.runs, { id: digest(jobKey), at: fromMillis(endedAt) }];
    item.runs = runs.sort((a, b) => b.at - a.at).slice(0, RUNS_REMEMBERED);
    return item;
  }

  private addGone({ endedAt = 0 }: Job, subject: Ref): void {
    const at = Math.max(fromMillis(endedAt), this.gone.get(refKey(subject))?.at ?? 0);
    this.gone.set(refKey(subject), { type: 'gone', subject, at });
  }

  private countReads({ endedAt = 0, user }: Job, reads: readonly TableRead[]): void {
    for (const read of reads) this.counter.add(read, fromMillis(endedAt), user);
  }

  private async analyze(job: Job, query: Query): Promise<Analysis> {
    const { analyzer, listing } = this.context;
    return query.isScript
      ? analyzer.ofQueries(await listing.statementsOf(job), query)
      : analyzer.ofQueries([query]);
  }
}

function hasOneTarget(actions: readonly KnownAction[]): boolean {
  return distinct(actions.map(({ ref }) => ref.name)).length === 1;
}
