import { v5 as uuidV5 } from 'uuid';
import type { z } from 'zod';
import { Job } from '../app/config/settings.js';
import { matchesGlob } from '../model/glob.js';
import { matchesNamespace } from '../model/names/namespace.js';
import { redact } from '../model/redact.js';
import type { DataformConfiguration } from '../sources/dataform/analysis/configuration.js';
import { OpenLineageConfiguration, SystemPolicy } from '../sources/openlineage/settings.js';

/** A job definition, with every default filled in. */
export interface Definition extends Omit<z.infer<typeof Job>, 'configuration' | 'uuid'> {
  uuid: string;
  /** What the shared stages go by. For a DATAFORM job, they follow from `dataform`. */
  rules: OpenLineageConfiguration;
  dataform?: DataformConfiguration;
  /** How BigQuery projects get their Systems. It is shared, so that events and crawls agree. */
  bigQuery?: Pick<DataformConfiguration['systems'], 'projectSystems' | 'projectSystemNamePattern'>;
  /** The Blindata connection that it writes to. A dry run has none, and a live job need not have one. */
  connection?: string;
  /** The other destinations that take its catalog. A dry run has none. */
  destinations: readonly DestinationName[];
}

export interface DestinationName {
  name: string;
  type: 'OPENLINEAGE' | 'BIGQUERY';
}

export interface DataformDefinition extends Definition {
  dataform: DataformConfiguration;
}

type JobSettings = Omit<z.input<typeof Job>, 'configuration'>;

/** Changing it would orphan every owner stamp in Blindata. */
const UUID_NAMESPACE = '5b0e7c1a-6f0d-4c53-9a55-7d1c2f3e8b46';
const DEFAULT_POLICY = SystemPolicy.parse({ match: '*' });

/** That of a definition which states none. */
export function derivedUuid(name: string): string {
  return uuidV5(name, UUID_NAMESPACE);
}

export function define(job: JobSettings, rules: OpenLineageConfiguration): Definition {
  const { uuid = derivedUuid(job.name), ...rest } = Job.omit({ configuration: true }).parse(job);
  const { dryRun, targetConnectionName } = rules.outputOptions;
  return { ...rest, uuid, rules, connection: dryRun ? undefined : targetConnectionName, destinations: [] };
}

export function defineDataform(job: JobSettings, dataform: DataformConfiguration): DataformDefinition {
  const { capabilities, cleanup, outputOptions, systems } = dataform;
  const rules = OpenLineageConfiguration.parse({
    allowedJobNamespaces: ['*'],
    processLayer: capabilities.processLayer,
    quality: { enabled: capabilities.qualityChecks },
    // Actions have their own rules of removal, and tables are never cleaned.
    cleanup: { ...cleanup, enabled: false },
    outputOptions,
  });
  return { ...define(job, { ...rules, allowedJobNamespaces: [] }), dataform, bigQuery: systems };
}

/** A dry run changes nothing, anywhere. */
export function isLive({ rules }: Definition): boolean {
  return !rules.outputOptions.dryRun;
}

export function isDataform(definition: Definition): definition is DataformDefinition {
  return definition.dataform !== undefined;
}

/** Gives each definition the pins of the DATAFORM jobs that write to its tenant, its own first. A dry run affects no live one. */
export function sharingBigQuery(definitions: readonly Definition[]): Definition[] {
  return definitions.map((definition) => {
    const { targetConnectionName } = definition.rules.outputOptions;
    const peers = definitions.filter((peer) =>
      isLive(peer) ? peer.connection === targetConnectionName : !isLive(definition),
    );
    const rules = [...new Set([definition, ...peers])].flatMap(({ dataform }) => dataform?.systems ?? []);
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

export function policyFor({ rules }: Definition, namespace: string): SystemPolicy {
  return rules.systemPolicies.find(({ match }) => matchesNamespace(match, namespace)) ?? DEFAULT_POLICY;
}

export function takesSnapshots({ rules }: Definition): boolean {
  return rules.snapshotMode === 'BATCH_SNAPSHOT' && rules.cleanup.enabled;
}

/**
 * Removals concern every destination, so with others beside Blindata they are decided without it, and
 * its outage does not hold them up. Only CUTOFF must ask it, as that depends on who created a System.
 */
export function decidesWithoutBlindata({ connection, destinations, rules }: Definition): boolean {
  const cutsOff = rules.systemPolicies.some(({ cleanupMode }) => cleanupMode === 'CUTOFF');
  return !connection || (destinations.length > 0 && !cutsOff);
}

export function cleansDatasets({ rules }: Definition): boolean {
  return rules.cleanup.enabled && rules.systemPolicies.some(({ cleanupMode }) => cleanupMode !== 'NONE');
}
