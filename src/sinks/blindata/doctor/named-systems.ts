/** Whether a tenant has the Systems that definitions name. Nothing here calls Blindata. */
import { closest, distance } from 'fastest-levenshtein';
import type { Definition } from '../../../engine/definition.js';
import { failed, type Finding, ok, warning } from '../../../runtime/finding.js';
import { type System, valuesOf } from '../client/objects.js';
import { SYSTEM_STAMPS } from '../resolve/system-rules.js';

interface Naming {
  /** Its place in the job's configuration. */
  at: string;
  systemName?: string;
  systemUuid?: string;
  isCreated: boolean;
  mustHoldJobs?: boolean;
}

export function checkNamedSystems(definition: Definition, systems: readonly System[]): Finding[] {
  const namings = namingsOf(definition);
  if (namings.length === 0) return [];
  const check = `Systems of ${definition.name}`;
  const problems = namings.flatMap(({ at, systemName, systemUuid, isCreated, mustHoldJobs }) => {
    const system = systems.find(({ name, uuid }) => name === systemName || uuid === systemUuid);
    if (system) {
      if (!mustHoldJobs || valuesOf(system, SYSTEM_STAMPS.jobs).length > 0) return [];
      return failed(
        check,
        `${at} names ${system.name}, which holds no OpenLineage jobs`,
        'Set shared to true in that rule.',
      );
    }
    const similar = systemName === undefined ? undefined : similarName(systemName, systems);
    const message = `${at} names the System ${systemName ?? systemUuid}, which`;
    const hint = similar ? `Did you mean ${similar}? ` : '';
    if (!isCreated)
      return failed(
        check,
        `${message} does not exist`,
        `${hint}Correct the rule, create the System, or let the user read its team.`,
      );
    return similar ? warning(check, `${message} will be created`, `${hint}If so, correct the rule.`) : [];
  });
  return problems.length > 0 ? problems : [ok(check, 'Those that its rules name exist, or will be created')];
}

/** Whether its events can lead to a new System. */
export function mayCreateSystems({ rules, actions }: Definition, systems: readonly System[]): boolean {
  const lacks = (wanted: string | undefined): boolean => !systems.some(({ name }) => name === wanted);
  const catchAll = rules.systemPolicies.findIndex(({ match }) => match === '*');
  return (
    actions !== undefined ||
    catchAll < 0 ||
    rules.systemPolicies.slice(0, catchAll + 1).some(({ creation }) => creation !== 'NEVER') ||
    (rules.processLayer &&
      (lacks(rules.openLineageSystem.name) ||
        rules.jobSystems.some(
          ({ creation, systemName, systemUuid }) => creation !== 'NEVER' && !systemUuid && lacks(systemName),
        )))
  );
}

function namingsOf({ rules, actions }: Definition): Naming[] {
  return [
    ...rules.namespaceMappings.map((rule, index) => ({
      ...rule,
      at: `namespaceMappings[${index}]`,
      isCreated: false,
    })),
    ...rules.jobSystems.map((rule, index) => ({
      ...rule,
      at: `jobSystems[${index}]`,
      isCreated: rule.creation === 'IF_MISSING' && !rule.systemUuid,
      mustHoldJobs: !rule.shared,
    })),
    ...(actions?.pins ?? []).map((rule, index) => ({
      ...rule,
      at: `systems.projectSystems[${index}]`,
      isCreated: !rule.systemUuid,
    })),
  ].filter(({ systemName, systemUuid }) => systemName ?? systemUuid);
}

function similarName(wanted: string, systems: readonly System[]): string | undefined {
  const byLowerCase = new Map(systems.map(({ name }) => [name.toLowerCase(), name]));
  if (byLowerCase.size === 0) return undefined;
  const nearest = closest(wanted.toLowerCase(), [...byLowerCase.keys()]);
  return distance(wanted.toLowerCase(), nearest) <= wanted.length / 5 ? byLowerCase.get(nearest) : undefined;
}
