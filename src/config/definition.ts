import { v5 as uuidV5 } from 'uuid';
import type { z } from 'zod';
import { matchesGlob } from '../model/glob.js';
import { redact } from '../model/redact.js';
import { matchesNamespace } from '../openlineage/namespace.js';
import { type OpenLineageConfiguration, SystemPolicy } from './openlineage-job.js';
import { Job } from './settings.js';

/** A job definition, with every default filled in. */
export interface Definition extends Omit<z.infer<typeof Job>, 'configuration' | 'uuid'> {
  uuid: string;
  rules: OpenLineageConfiguration;
  /** The connection that it writes to. A dry run has none. */
  connection?: string;
}

/** Changing it would orphan every owner stamp in Blindata. */
const UUID_NAMESPACE = '5b0e7c1a-6f0d-4c53-9a55-7d1c2f3e8b46';
const DEFAULT_POLICY = SystemPolicy.parse({ match: '*' });

export function define(
  job: Omit<z.input<typeof Job>, 'configuration'>,
  rules: OpenLineageConfiguration,
): Definition {
  const { uuid = uuidV5(job.name, UUID_NAMESPACE), ...rest } = Job.omit({ configuration: true }).parse(job);
  const { dryRun, targetConnectionName } = rules.outputOptions;
  return { ...rest, uuid, rules, connection: dryRun ? undefined : targetConnectionName };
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

export function cleansDatasets({ rules }: Definition): boolean {
  return rules.cleanup.enabled && rules.systemPolicies.some(({ cleanupMode }) => cleanupMode !== 'NONE');
}
