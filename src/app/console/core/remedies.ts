/** What it takes to bring back a name that rules left out, under the configuration of today. */
import { matchesGlob } from '../../../model/glob.js';
import type { OmissionRule } from '../../../model/omission.js';
import type { DefinitionFacts, Knowledge } from './knowledge.js';
import type { LoggedOmission } from './omission-log.js';

/** Whether the configuration still has the rule. */
export function isInForce(rule: OmissionRule, definition: string, all: readonly DefinitionFacts[]): boolean {
  const { key, value } = rule;
  if (key === 'allowedJobNamespaces') return !all.some((one) => allows(one, value));
  const own = all.find(({ name }) => name === definition)?.rules ?? [];
  return key === 'builtIn' || own.some((one) => one.key === key && one.value === value);
}

function allows({ allowedJobNamespaces }: DefinitionFacts, namespace: string): boolean {
  return allowedJobNamespaces.some((glob) => matchesGlob(glob, namespace));
}

/** The definition that allows the job namespace, if it is not the one that got the events. */
function otherOwnerOf(
  namespace: string,
  definition: string,
  all: readonly DefinitionFacts[],
): DefinitionFacts | undefined {
  const owner = all.find((one) => allows(one, namespace));
  return owner?.name === definition ? undefined : owner;
}

/** Says why a rule no longer stands in the way, if that is so. */
export function noteOn(
  rule: OmissionRule,
  definition: string,
  all: readonly DefinitionFacts[],
): string | undefined {
  if (isInForce(rule, definition, all)) return undefined;
  const other = rule.key === 'allowedJobNamespaces' && otherOwnerOf(rule.value, definition, all);
  return other ? `The definition ${other.name} allows it` : 'Changed since';
}

/** All the steps, in order. There are none if no setting helps. */
export function stepsFor({ rules, source }: LoggedOmission, { definitions, live }: Knowledge): string[] {
  if (rules.some(({ key }) => key === 'builtIn')) return [];
  const inForce = rules.filter((rule) => isInForce(rule, source.name, definitions));
  if (!live) {
    return [
      ...inForce.flatMap(changeFor).map((change) => `In the job's configuration, ${change}.`),
      'Run the preview again, and give it that configuration with --job.',
      'If a deployment has read these events too, change and restart it, then run: tributary replay --from source',
    ];
  }

  const foreign = rules.find(({ key }) => key === 'allowedJobNamespaces')?.value;
  const other = foreign === undefined ? undefined : otherOwnerOf(foreign, source.name, definitions);
  const owner = other ?? definitions.find(({ name }) => name === source.name);
  if (!owner) return [];
  const changes = other ? [] : inForce.flatMap(changeFor);
  if (owner.isDryRun) changes.push('set outputOptions.dryRun to false');
  const isRejected = live.letters
    .latest()
    .some(({ letter }) => letter.code === 'JOB_NAMESPACE_NOT_ALLOWED' && letter.subject === foreign);
  return [
    ...(other
      ? [`Send these events to the definition ${other.name}, unless they came on a topic that it reads too.`]
      : []),
    ...changes.map((change) => `In the definition ${owner.name}, ${change}.`),
    ...(changes.length > 0
      ? ['Restart every tributary serve, which reads its configuration only when it starts.']
      : []),
    ...(isRejected
      ? [
          'To send the rejected events again, run: tributary dead-letters retry --code JOB_NAMESPACE_NOT_ALLOWED',
        ]
      : []),
    `To bring back what the source topics still hold, run: tributary replay --from source --job ${owner.name}`,
  ];
}

function changeFor({ key, value }: OmissionRule): string | [] {
  switch (key) {
    case 'allowedJobNamespaces':
      return `add “${value}” to ${key}`;
    case 'ignoredNamespaces':
      // The pattern may be a default, which the file does not show.
      return `set ${key} to a list without “${value}”`;
    case 'builtInRewrites':
      return `set ${key}.${value} to false`;
    case 'ignoredJobs':
    case 'ignoredDatasets':
    case 'nameRewrites':
      return `take “${value}” out of ${key}, or narrow it`;
    case 'builtIn':
      return [];
  }
}
