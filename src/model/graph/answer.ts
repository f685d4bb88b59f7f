/** Turns what a walk has found into the items that the commands and the API give. */
import type { LastRun } from '../activity.js';
import { getOrAdd } from '../collections.js';
import { formatEventTime } from '../time.js';
import type { LineageGraph, Node } from './graph.js';
import { isGoneColumn } from './question.js';
import type { UnknownLineage } from './unknown-lineage.js';
import type { Reached, Start } from './walk.js';

/** Whole paths would make an answer grow with the square of its depth. */
export const LONGEST_PATH = 25;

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

/** Describes nodes for one answer, and looks at each only once. */
export class Describer {
  private readonly described = new Map<Node, Described>();

  constructor(private readonly context: AnswerContext) {}

  describe({ node, column }: Start): Described {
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

  async items(all: readonly Reached[]): Promise<Item[]> {
    const runnerOf = ({ node, job }: Reached): Node | undefined => (node.type === 'dataset' ? job : node);
    const lastRuns = await this.context.lastRuns([...new Set(all.flatMap((one) => runnerOf(one)?.id ?? []))]);
    return all.map((reached) => {
      const { depth, kind, job } = reached;
      const lastRun = lastRuns.get(runnerOf(reached)?.id ?? '');
      return {
        ...this.describe(reached),
        depth,
        kind,
        job: job && { id: job.id, name: job.name, owners: this.describe({ node: job }).owners },
        lastRun: lastRun && { state: lastRun.state, at: formatEventTime(lastRun.at) },
        ...pathTo(reached),
      };
    });
  }

  unknown({ node, table, why }: UnknownLineage): Unknown {
    return { ...this.describe({ node }), table: table.name, why };
  }
}

function pathTo(reached: Reached): Pick<Item, 'path' | 'isPathCut'> {
  const path: PathStep[] = [];
  let step: Reached | undefined = reached;
  for (; step && path.length < LONGEST_PATH; step = step.from) {
    const { node, column, job } = step;
    path.push({
      id: node.id,
      fullName: node.name,
      field: column,
      job: job && { id: job.id, name: job.name },
    });
  }
  return { path: path.reverse(), isPathCut: step && true };
}

/** An answer as the rows of a table, under a header. */
export function rowsOf({
  items,
  unknown,
}: {
  items: Item[];
  unknown: Unknown[];
}): (string | number | undefined)[][] {
  const labelOf = ({ fullName, field }: PathStep): string =>
    field === undefined ? fullName : `${fullName}.${field}`;
  const pathOf = ({ path, isPathCut }: Item): string =>
    [
      ...(isPathCut ? ['…'] : []),
      ...path.flatMap((step) => [...(step.job ? [`(${step.job.name})`] : []), labelOf(step)]),
    ].join(' > ');
  const cellsOf = ({ system, schema, name, role, field, owners }: Described): (string | undefined)[] => [
    system,
    schema,
    name,
    role,
    field,
    owners.join(', '),
  ];
  return [
    [
      'system',
      'schema',
      'name',
      'role',
      'field',
      'owners',
      'depth',
      'kind',
      'job',
      'jobOwners',
      'lastRunState',
      'lastRunAt',
      'path',
      'why',
    ],
    ...items.map((item) => {
      const { depth, kind, job, lastRun } = item;
      return [
        ...cellsOf(item),
        depth,
        kind,
        job?.name,
        job?.owners.join(', '),
        lastRun?.state,
        lastRun?.at,
        pathOf(item),
        '',
      ];
    }),
    ...unknown.map((one) => [...cellsOf(one), '', 'UNKNOWN', '', '', '', '', one.table, one.why]),
  ];
}
