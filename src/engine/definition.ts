import { v5 as uuidV5 } from 'uuid';
import type { z } from 'zod';
import { Gap, gap } from '../model/gaps.js';
import { matchesGlob } from '../model/glob.js';
import { matchesNamespaceOf, type QualifiedName } from '../model/names/matching.js';
import { redact } from '../model/redact.js';
import { type CleanupMode, Rules, SystemPolicy } from './rules.js';
import { Job, type JobSettings } from './settings.js';
import type { SourcePlugin } from './source.js';

/** A job definition, with every default filled in. Its source may add settings that only it reads. */
export interface Definition extends Omit<z.infer<typeof Job>, 'configuration' | 'uuid'> {
  uuid: string;
  source: SourcePlugin;
  rules: Rules;
  /** Present if its jobs are the actions of crawled environments. */
  actions?: ActionRules;
  /** Present if its source names the jobs itself. These namespaces are its own, whatever another definition allows. */
  ownJobNamespaces?: string[];
  /** How BigQuery projects get their Systems. It is shared, so that events and crawls agree. */
  bigQuery?: { projectSystems: ProjectPin[]; projectSystemNamePattern: string };
  /** The connection that it writes to. A dry run has none, and a live job need not have one. */
  connection?: string;
  /** The destinations that take its catalog. A dry run has none. */
  destinations: readonly { name: string; type: string }[];
}

/** Where a sink puts actions. Unlike other jobs, they share one System and one scope. */
export interface ActionRules {
  system: { name: string; technology: string };
  /** The scope of the table flows. */
  scope: string;
  /** Names the collection of an environment's SQL and column flows. */
  bucketPattern: string;
  hasColumnLineage: boolean;
  /** The pins that this definition itself states. */
  pins: ProjectPin[];
}

export interface ProjectPin {
  projectId: string;
  systemName?: string;
  systemUuid?: string;
}

export interface DefinitionId {
  name: string;
  uuid: string;
}

/** Changing it would orphan every owner stamp that a sink has written. */
const UUID_NAMESPACE = '5b0e7c1a-6f0d-4c53-9a55-7d1c2f3e8b46';
const DEFAULT_POLICY = SystemPolicy.parse({ match: '*' });

/** The uuid of a definition that states none. */
export function derivedUuid(name: string): string {
  return uuidV5(name, UUID_NAMESPACE);
}

export function define<R extends Rules>(
  job: JobSettings,
  source: SourcePlugin,
  rules: R,
): Definition & { rules: R } {
  const { uuid = derivedUuid(job.name), ...rest } = Job.omit({ configuration: true }).parse(job);
  const { dryRun, targetConnectionName } = rules.outputOptions;
  return {
    ...rest,
    uuid,
    source,
    rules,
    connection: dryRun ? undefined : targetConnectionName,
    destinations: [],
  };
}

/** A dry run changes nothing, anywhere. */
export function isLive({ rules }: Definition): boolean {
  return !rules.outputOptions.dryRun;
}

/** Gives each definition the pins of the jobs that write to its connection, its own first. A dry run affects no live one. */
export function sharingBigQuery(definitions: readonly Definition[]): Definition[] {
  return definitions.map((definition) => {
    const { targetConnectionName } = definition.rules.outputOptions;
    const peers = definitions.filter((peer) =>
      isLive(peer) ? peer.connection === targetConnectionName : !isLive(definition),
    );
    const rules = [...new Set([definition, ...peers])].flatMap(({ bigQuery }) => bigQuery ?? []);
    const projectSystems = rules.flatMap((one) => one.projectSystems);
    return rules[0] ? { ...definition, bigQuery: { ...rules[0], projectSystems } } : definition;
  });
}

/** An event's job namespace has had its credentials masked, so the pattern's are too. */
export function allowsJobNamespace({ rules }: Definition, namespace: string): boolean {
  return rules.allowedJobNamespaces.some(
    (pattern) =>
      matchesGlob(pattern, namespace) || (pattern.includes('@') && matchesGlob(redact(pattern), namespace)),
  );
}

export function policyFor({ rules }: Definition, dataset: QualifiedName): SystemPolicy {
  return rules.systemPolicies.find(({ match }) => matchesNamespaceOf(match, dataset)) ?? DEFAULT_POLICY;
}

export function takesSnapshots({ rules }: Definition): boolean {
  return rules.snapshotMode === 'BATCH_SNAPSHOT' && rules.cleanup.enabled;
}

/**
 * Removals concern every sink. So a definition that also has destinations decides them without asking its connection,
 * whose outage then does not hold them up. Only CUTOFF must ask, because it depends on who created a System.
 */
export function decidesAlone({ connection, destinations, rules }: Definition): boolean {
  const cutsOff = rules.systemPolicies.some(({ cleanupMode }) => cleanupMode === 'CUTOFF');
  return !connection || (destinations.length > 0 && !cutsOff);
}

export function cleansDatasets({ rules }: Definition): boolean {
  return rules.cleanup.enabled && rules.systemPolicies.some(({ cleanupMode }) => cleanupMode !== 'NONE');
}

/** The System that holds a dataset, and whether the definition created it. */
export interface HoldingSystem {
  name: string;
  isOwn: boolean;
}

/** CUTOFF holds only where no other producer's events can refer to the System's entities. With no connection there is no System. */
export function cleanupModeOf(
  definition: Definition,
  dataset: QualifiedName,
  system?: HoldingSystem,
): { mode: CleanupMode; gap?: Gap } {
  const { cleanupMode } = policyFor(definition, dataset);
  if (!definition.rules.cleanup.enabled) return { mode: 'NONE' };
  if (cleanupMode !== 'CUTOFF') return { mode: cleanupMode };
  const [pattern = '*', ...others] = definition.rules.allowedJobNamespaces;
  const obstacle =
    system && !system.isOwn
      ? 'this definition did not create the System'
      : (others.length > 0 || pattern.includes('*')) && 'allowedJobNamespaces is not one pattern without *';
  if (!obstacle) return { mode: 'CUTOFF' };
  return {
    mode: 'DAYS',
    gap: gap(
      'SHARED_SYSTEM_DOWNGRADED',
      system?.name ?? dataset.namespace,
      `CUTOFF is changed to DAYS: ${obstacle}`,
    ),
  };
}

/** One installation of Tributary. Several can write to one catalog, and their definitions can have the same names. */
export interface Deployment {
  /** A connection stamps this on all that the deployment writes. */
  mark: string;
  /** The marks that it had before it moved to another prefix or cluster. */
  formerMarks: readonly string[];
  /** All that are configured, dry runs included. */
  definitions: readonly Definition[];
}

export const MARK_LENGTH = 8;

export function localDeployment(definitions: readonly Definition[]): Deployment {
  return { mark: 'inmemory', formerMarks: [], definitions };
}
