import { z } from 'zod';
import { HttpError, validate } from '../http/messages.js';
import { convertGraph } from './graph.js';
import { Repository } from './repository.js';

export const DEFAULT_PROJECT = 'sandbox-project';
const DEFAULT_LOCATION = 'europe-west3';

export interface RepositoryOptions {
  id: string;
  /** By default the graph's default project, else `sandbox-project`. */
  project?: string;
  location?: string;
  labels?: Record<string, string>;
  /** The output of `dataform compile --json`, which becomes the live compilation of each release config. */
  graph?: unknown;
  /** By default `production`, if there is a graph. With none, the graph is a compilation of a branch. */
  releaseConfigs?: string[];
}

const Field = z.looseObject({
  name: z.string(),
  type: z.string().default('STRING'),
  get fields() {
    return z.array(Field).optional();
  },
});

/** Beside these, any field of BigQuery's `Table`, such as `description` or `timePartitioning`. */
const TableOptions = z.looseObject({
  /** A text is the name of a STRING column. */
  fields: z
    .array(z.preprocess((field) => (typeof field === 'string' ? { name: field } : field), Field))
    .default([]),
  type: z.string().default('TABLE'),
  createdAt: z.coerce.date().default(() => new Date()),
});
export type TableOptions = z.input<typeof TableOptions>;

export interface Table {
  kind: string;
  tableReference: object;
  type: string;
  creationTime: string;
  expirationTime?: string;
  timePartitioning?: { expirationMs?: string };
  labels?: Record<string, string>;
  schema: { fields: { name: string; type: string }[] };
}

/** All that the stand-in holds. */
export class Cloud {
  readonly locations = new Set([DEFAULT_LOCATION, 'europe-west8', 'us-central1']);
  /** By project, then by `location/id`. A project that is not here denies Dataform calls. */
  readonly projects = new Map<string, Map<string, Repository>>();
  /** By `project.dataset`, then by name. */
  readonly datasets = new Map<string, Map<string, Table>>();

  addRepository(options: RepositoryOptions): Repository {
    const { id, graph, labels, location = DEFAULT_LOCATION } = options;
    const { releaseConfigs = graph === undefined ? [] : ['production'] } = options;
    const project = options.project ?? convertGraph(graph ?? {}).defaultProject ?? DEFAULT_PROJECT;
    const repository = new Repository(project, location, id, labels);
    for (const releaseConfig of releaseConfigs) repository.release(releaseConfig, graph);
    if (graph !== undefined && releaseConfigs.length === 0) repository.compile(graph);
    this.locations.add(location);
    inner(this.projects, project).set(`${location}/${id}`, repository);
    return repository;
  }

  removeRepository({ project, location, id }: Repository): void {
    this.projects.get(project)?.delete(`${location}/${id}`);
  }

  repositories(): Repository[] {
    return [...this.projects.values()].flatMap((repositories) => [...repositories.values()]);
  }

  addTable(name: string, options: TableOptions = {}): void {
    const { fields, createdAt, ...rest } = validate(TableOptions, options);
    const tableReference = referenceTo(name);
    const { projectId, datasetId, tableId } = tableReference;
    const table = {
      ...rest,
      kind: 'bigquery#table',
      tableReference,
      creationTime: String(createdAt.getTime()),
      schema: { fields },
    };
    inner(this.datasets, `${projectId}.${datasetId}`).set(tableId, table);
  }

  removeTable(name: string): void {
    const { projectId, datasetId, tableId } = referenceTo(name);
    this.datasets.get(`${projectId}.${datasetId}`)?.delete(tableId);
  }
}

export function referenceTo(name: string): Record<'projectId' | 'datasetId' | 'tableId', string> {
  const [, projectId, datasetId, tableId] = /^(.+)\.([^.]+)\.([^.]+)$/.exec(name) ?? [];
  if (!projectId || !datasetId || !tableId) throw new HttpError(400, `${name} is not project.dataset.table`);
  return { projectId, datasetId, tableId };
}

function inner<T>(outer: Map<string, Map<string, T>>, key: string): Map<string, T> {
  const map = outer.get(key) ?? new Map<string, T>();
  outer.set(key, map);
  return map;
}
