/** What is read from Google Cloud or from a local project, before any SQL is looked at. */
import { z } from 'zod';
import { Environment, LOCAL } from '../../../model/environment.js';
import type { Gap } from '../../../model/gaps.js';
import type { Action } from './action.js';

export const AssertionResult = z.object({
  invocation: z.string(),
  at: z.number().describe('When the assertion ran, in microseconds since 1970.'),
  passed: z.boolean(),
});
export type AssertionResult = z.infer<typeof AssertionResult>;

export const LastRun = z.object({ at: z.number(), state: z.string() });
export type LastRun = z.infer<typeof LastRun>;

/** Which invocations have had their results imported: all that began before `since`, and those in `done`. */
export const ImportMark = z.object({ since: z.number(), done: z.array(z.string()) });
export type ImportMark = z.infer<typeof ImportMark>;

export interface Compilation {
  environment: Environment;
  /** Completes the table names that lack a project. */
  defaultProject: string;
  actions: Action[];
  /** It has errors, so actions may be missing. */
  isBroken: boolean;
  /** By the target of the assertion. */
  results?: Map<string, AssertionResult[]>;
  /** By the target of the action. */
  lastRuns?: Map<string, LastRun>;
  /** To be kept once `results` are safe in Kafka. */
  mark?: ImportMark;
}

export const Skip = z.object({
  reason: z.enum(['FILTERED', 'FORBIDDEN_LOCATION', 'NO_SELECTED_ENVIRONMENT', 'STANDALONE_ASSET']),
  repository: z
    .string()
    .describe('`project/location/repository`, or `project/location` for all that is there.'),
});
export type Skip = z.infer<typeof Skip>;

export interface Reading {
  compilations: Compilation[];
  skipped: Skip[];
  gaps: Gap[];
  /** Why an environment may exist that is not among the compilations. Empty if none can. */
  blindSpots: string[];
  /**
   * The listings that Dataform gave whole: the repositories of a `project/location`, and the release configurations of
   * a `project/location/repository`.
   */
  listings?: ReadonlyMap<string, ReadonlySet<string>>;
}

/** The environment of a repository that has no release configuration. */
export const FALLBACK_ENVIRONMENT = 'default';

/** Whether a whole listing lacks the environment's repository or its release configuration. */
export function isDeleted(
  { project, location, repository, name }: Environment,
  { listings }: Reading,
): boolean {
  const lacks = (listing: string, id: string): boolean => listings?.get(listing)?.has(id) === false;
  const place = `${project}/${location}`;
  return lacks(place, repository) || (name !== FALLBACK_ENVIRONMENT && lacks(`${place}/${repository}`, name));
}

export interface BigQueryField {
  name: string;
  type?: string;
  mode?: string;
  description?: string;
  policyTags?: { names?: string[] };
  fields?: BigQueryField[];
}

export const BigQueryField: z.ZodType<BigQueryField> = z
  .object({
    name: z.string(),
    type: z.string().optional(),
    mode: z.string().optional(),
    description: z.string().optional(),
    policyTags: z.object({ names: z.array(z.string()).optional() }).optional(),
    get fields() {
      return z.array(BigQueryField).optional();
    },
  })
  .meta({ id: 'BigQueryField' });

export const TableMetadata = z.object({
  type: z.string().optional().describe('`TABLE`, `VIEW`, `MATERIALIZED_VIEW`, `EXTERNAL` or `SNAPSHOT`.'),
  fields: z.array(BigQueryField),
  description: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  partitionBy: z.string().optional(),
  clusterBy: z.array(z.string()).optional(),
});
export type TableMetadata = z.infer<typeof TableMetadata>;

/** Only `unreadable` leaves a doubt: `absent` is BigQuery's word that there is no such table. */
export type TableLookup =
  | { outcome: 'found'; metadata: TableMetadata }
  | { outcome: 'absent' }
  | { outcome: 'unreadable'; reason: string };

/** A local project tells nothing of any other. */
export function isLocal(compilations: readonly Compilation[]): boolean {
  return compilations.some(({ environment }) => environment.location === LOCAL);
}
