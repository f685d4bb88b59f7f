import { outcomeOf, GoogleError, unlessNotFound } from '../../../clients/google/errors.js';
import type { Listing } from '../../../clients/google/service.js';
import { compareText, getOrAdd } from '../../../model/collections.js';
import type { EventTime } from '../../../model/time.js';
import type { Compilation } from '../analysis/reading.js';
import type { RepositoryName } from '../client/dataform.js';
import type { CompilationResult, Invocation, InvocationAction } from '../client/replies.js';
import { nameOf } from './action.js';
import { unreachable, type Walk } from './findings.js';

export interface Run extends Invocation {
  start: EventTime;
  isFinished: boolean;
}

export interface Runs extends Listing<Run> {
  /** Google gave them newest first, so those that a cap cut off are older than these. */
  cameInOrder: boolean;
}

const FINAL_STATES = ['SUCCEEDED', 'FAILED', 'CANCELLED'];
/** An id is made a little before its invocation starts. */
const ORDER_TOLERANCE: EventTime = 60_000_000;
/** Compilation requests have a low quota. Beyond so many, one listing is cheaper than asking for each. */
const SINGLE_REQUESTS = 5;

export function isPrivate(
  resource: Pick<CompilationResult, 'workspace' | 'privateResourceMetadata'>,
): boolean {
  return Boolean(resource.workspace) || resource.privateResourceMetadata?.userScoped === true;
}

/** The compilations and invocations of one repository, each asked for once however many environments need it. */
export class History {
  private readonly compilations = new Map<string, Promise<CompilationResult | undefined>>();
  private readonly runListings = new Map<EventTime | undefined, Promise<Runs>>();
  private compilationListing?: Promise<Listing<CompilationResult>>;
  private releaseByWorkflow?: Promise<Map<string, string | undefined>>;

  constructor(
    readonly name: RepositoryName,
    private readonly walk: Walk,
  ) {}

  /** Undefined if it is gone, which is ordinary: compilations expire. */
  compilation(id: string): Promise<CompilationResult | undefined> {
    return getOrAdd(this.compilations, id, () =>
      unlessNotFound(this.walk.dataform.compilation(this.name, id)),
    );
  }

  newestCompilations(): Promise<Listing<CompilationResult>> {
    const { dataform, configuration } = this.walk;
    return (this.compilationListing ??= dataform.compilations(
      this.name,
      configuration.limits.maxCompilationResultsListed,
    ));
  }

  /** Newest first. Those before `since` may be left out. */
  runs(since?: EventTime): Promise<Runs> {
    return getOrAdd(this.runListings, since, () => this.listRuns(since));
  }

  async compilationOf(run: Run): Promise<CompilationResult | undefined> {
    const id = run.resolvedCompilationResult ?? run.compilationResult;
    if (id === undefined) return undefined;
    if (this.compilations.size === SINGLE_REQUESTS && !this.compilations.has(id)) {
      const listing = await outcomeOf(this.newestCompilations());
      for (const listed of listing instanceof GoogleError ? [] : listing.items)
        this.compilations.set(listed.name, Promise.resolve(listed));
    }
    return this.compilation(id);
  }

  /** With no `releaseConfig`, the environment is the fallback, which has every run but the private ones. */
  async isRunOf(run: Run, releaseConfig: string | undefined): Promise<boolean> {
    if (isPrivate(run)) return false;
    const compilation = await this.compilationOf(run);
    if (compilation)
      return !isPrivate(compilation) && (!releaseConfig || compilation.releaseConfig === releaseConfig);
    // Without a workflow config either, nothing shows that it was not the run of a workspace.
    if (run.workflowConfig === undefined) return false;
    if (!releaseConfig) return true;
    return (
      (await (this.releaseByWorkflow ??= this.listWorkflows())).get(run.workflowConfig) === releaseConfig
    );
  }

  /** A run that was deleted since it was listed has none. */
  async actionsOf(run: Run): Promise<InvocationAction[]> {
    return (await unlessNotFound(this.walk.dataform.invocationActions(this.name, run.name))) ?? [];
  }

  private async listRuns(since: EventTime | undefined): Promise<Runs> {
    const { dataform, configuration, startedAt } = this.walk;
    const listing = await dataform.invocations(
      this.name,
      configuration.limits.maxInvocationsPerRepository,
      since,
    );
    const runs = listing.items.map((invocation) => ({
      ...invocation,
      start: invocation.invocationTiming?.startTime ?? startedAt,
      isFinished: FINAL_STATES.includes(invocation.state ?? ''),
    }));
    const cameInOrder = runs.every(
      ({ start }, index) => start <= (runs[index - 1]?.start ?? Infinity) + ORDER_TOLERANCE,
    );
    // A run that starts between two pages can push another onto both.
    const items = [...new Map(runs.map((run) => [run.name, run])).values()];
    items.sort((a, b) => b.start - a.start || compareText(b.name, a.name));
    return { ...listing, items, cameInOrder };
  }

  private async listWorkflows(): Promise<Map<string, string | undefined>> {
    const { items } = whole(await this.walk.dataform.workflowConfigs(this.name));
    return new Map(items.map(({ name, releaseConfig }) => [name, releaseConfig]));
  }
}

/** For a choice that a partial listing could make wrong. */
export function whole<L extends Listing<unknown>>(listing: L): L {
  if (listing.unreachable.length > 0) throw new GoogleError(unreachable(listing.unreachable));
  return listing;
}

/** What became of one action in one run. */
export interface Outcome {
  target: string;
  state: string;
  at: EventTime;
  failureReason: string;
}

/** The runs of a repository, as one of its environments sees them. */
export class EnvironmentRuns {
  private readonly outcomes = new Map<string, Promise<Outcome[]>>();

  constructor(
    readonly compilation: Compilation,
    readonly history: History,
    private readonly releaseConfig: string | undefined,
  ) {}

  has(run: Run): Promise<boolean> {
    return this.history.isRunOf(run, this.releaseConfig);
  }

  outcomesOf(run: Run): Promise<Outcome[]> {
    return getOrAdd(this.outcomes, run.name, async () =>
      (await this.history.actionsOf(run)).flatMap(
        ({ target, state = 'PENDING', failureReason = '', invocationTiming: timing }) => {
          if (!target) return [];
          const at = timing?.startTime ?? timing?.endTime ?? run.start;
          return [{ target: nameOf(target, this.compilation.defaultProject), state, at, failureReason }];
        },
      ),
    );
  }
}
