/** Turns what a walk has found into the items that the commands and the API give. */
import type { LastRun } from '../activity.js';
import { getOrAdd } from '../collections.js';
import { formatEventTime } from '../time.js';
import type { LineageGraph, Node } from './graph.js';
import { isGoneColumn } from './question.js';
import { isUnknown, type UnknownLineage } from './unknown-lineage.js';
import type { Reach, Unused } from './unused.js';
import { type Found, isReached, type Reached, type Start } from './walk.js';

/** Whole paths would make an answer grow with the square of its depth. */
const LONGEST_PATH = 25;

/** Where Blindata has a table, a job or a check, or would have it. */
export interface Place {
  system: string;
  schema: string;
  name: string;
}

/** What an answer needs beyond the graph. */
export interface AnswerContext {
  graph: LineageGraph;
  placeOf: (node: Node) => Place;
  lastRuns: (ids: string[]) => Promise<ReadonlyMap<string, LastRun | undefined>>;
}

const ROLES = { dataset: 'DATASET', job: 'JOB', check: 'CHECK' } as const;

export interface Described extends Place {
  role: (typeof ROLES)[Node['type']];
  field?: string;
  id: string;
  namespace: string;
  fullName: string;
  owners: string[];
  gone?: true;
}

export interface PathStep {
  id: string;
  fullName: string;
  field?: string;
  /** The job that makes this step. */
  job?: { id: string; name: string };
}

export interface Item extends Described, Pick<Reached, 'depth' | 'kind'> {
  /** The job that makes the last step. */
  job?: { id: string; name: string; owners: string[] };
  /** Of a job or a check, its own. Otherwise that of `job`. */
  lastRun?: { state: LastRun['state']; at: string };
  /** From the start to the item itself. */
  path: PathStep[];
  /** Only the end of the path is given. Its first step is an item too, whose path goes on. */
  isPathCut?: true;
}

export interface Unknown extends Described {
  why: string;
  /** The full name of the table at which the column lineage stops. */
  table: string;
}

export interface Answer {
  /** What was asked about. */
  starts: Described[];
  items: Item[];
  unknown: Unknown[];
}

export interface UnusedItem extends Described, Pick<Item, 'job' | 'lastRun'> {
  caveat?: string;
}

export interface UnusedAnswer {
  items: UnusedItem[];
  unknown: Unknown[];
  reach: Omit<Reach, 'queriesSince'> & { queriesSince?: string; summary: string };
}

/** Describes nodes for one answer, and looks at each only once. */
export class Describer {
  private readonly described = new Map<Node, Described>();
  /** Paths share their steps, which would otherwise be most of a long answer's memory. */
  private readonly pathSteps = new Map<Reached, PathStep>();

  constructor(private readonly context: AnswerContext) {}

  private describe({ node, column }: Start): Described {
    const described = getOrAdd(this.described, node, () => ({
      ...this.context.placeOf(node),
      role: ROLES[node.type],
      field: undefined,
      id: node.id,
      namespace: node.namespace,
      fullName: node.name,
      owners: this.context.graph.detailOf(node)?.owners ?? [],
    }));
    const isGone = node.isRemoved === true || (column !== undefined && isGoneColumn(node, column));
    return { ...described, field: column, gone: isGone || undefined };
  }

  async lineage(starts: readonly Start[], found: readonly Found[]): Promise<Answer> {
    const items = await this.withJobs(found.filter(isReached), (reached) => ({
      depth: reached.depth,
      kind: reached.kind,
      ...this.pathTo(reached),
    }));
    return {
      starts: starts.map((start) => this.describe(start)),
      items,
      unknown: this.unknown(found),
    };
  }

  async unused(reach: Reach, found: readonly (Unused | UnknownLineage)[]): Promise<UnusedAnswer> {
    const queriesSince = reach.queriesSince === undefined ? undefined : formatEventTime(reach.queriesSince);
    const summary = queriesSince
      ? `Known readers are the ${reach.jobs} jobs with lineage, and the queries in BigQuery's job history since ${queriesSince.slice(0, 10)}. Others are not seen.`
      : `Known readers are the ${reach.jobs} jobs with lineage. Dashboards and people's queries are not seen.`;
    return {
      items: await this.withJobs(
        found.filter((one): one is Unused => !isUnknown(one)),
        ({ caveat }) => ({ caveat }),
      ),
      unknown: this.unknown(found),
      reach: { ...reach, queriesSince, summary },
    };
  }

  private async withJobs<T extends Start & { job?: Node }, Rest>(
    all: readonly T[],
    restOf: (one: T) => Rest,
  ): Promise<(Described & Pick<Item, 'job' | 'lastRun'> & Rest)[]> {
    const runnerOf = ({ node, job }: T): Node | undefined => (node.type === 'dataset' ? job : node);
    const lastRuns = await this.context.lastRuns([...new Set(all.flatMap((one) => runnerOf(one)?.id ?? []))]);
    return all.map((one) => {
      const { job } = one;
      const lastRun = lastRuns.get(runnerOf(one)?.id ?? '');
      return {
        ...this.describe(one),
        job: job && { id: job.id, name: job.name, owners: this.describe({ node: job }).owners },
        lastRun: lastRun && { state: lastRun.state, at: formatEventTime(lastRun.at) },
        ...restOf(one),
      };
    });
  }

  private pathTo(reached: Reached): Pick<Item, 'path' | 'isPathCut'> {
    const path: PathStep[] = [];
    let step: Reached | undefined = reached;
    for (; step && path.length < LONGEST_PATH; step = step.from) {
      const { node, column, job } = step;
      const describe = (): PathStep => ({
        id: node.id,
        fullName: node.name,
        field: column,
        job: job && { id: job.id, name: job.name },
      });
      path.push(getOrAdd(this.pathSteps, step, describe));
    }
    return { path: path.reverse(), isPathCut: step && true };
  }

  private unknown(found: readonly object[]): Unknown[] {
    return found
      .filter(isUnknown)
      .map(({ node, table, why }) => ({ ...this.describe({ node }), table: table.name, why }));
  }
}
