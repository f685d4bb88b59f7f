/** Why a table is missing. A rule is named only on the record that it left that name out. */
import type { OmissionRule } from '../../../../model/omission.js';
import type { Ref } from '../../../../model/ref.js';
import type { Rejection } from '../../../preview/rejections.js';
import type { Knowledge } from '../knowledge.js';
import { MENTIONS, type Mentions, mentionsIn } from '../mentions.js';
import type { LoggedOmission } from '../omission-log.js';
import { firstOf, type Some } from '../paging.js';
import { PastedName } from '../pasted-name.js';
import { queryIn } from '../question.js';
import { isInForce, noteOn, stepsFor } from '../remedies.js';
import type { Run } from '../run-log.js';

export interface Explanation extends Omit<LoggedOmission, 'rules'> {
  rules: (OmissionRule & { note?: string })[];
  steps: string[];
}

export interface Missing extends Mentions {
  /** The omissions of the name, or if it has none, those of similar names. */
  omissions: Some<Explanation> & { areSimilar: boolean };
  rejections: Some<Rejection>;
  /** Each bound that has been reached, and that may hide the cause. */
  limits: string[];
  /** When the oldest run that has a report began. */
  since?: string;
  runs: Run[];
  dryRuns: string[];
}

export function mentions(known: Knowledge, asked: URLSearchParams): Missing {
  const query = queryIn(asked);
  const name = new PastedName(query);
  return {
    ...mentionsIn(
      known,
      ({ code, subject, message }) => name.occursIn(code, subject, message),
      name.occursIn,
    ),
    omissions: omissionsOf(name, known),
    rejections: firstOf(known.rejections?.items.filter(({ names }) => name.occursIn(names)) ?? [], MENTIONS),
    limits: limitsOf(known),
    since: known.runs.since,
    runs: known.runs
      .latest()
      .filter(({ id }) => id === query)
      .slice(0, MENTIONS),
    dryRuns: known.definitions.filter(({ isDryRun }) => isDryRun).map((definition) => definition.name),
  };
}

function omissionsOf(name: PastedName, known: Knowledge): Missing['omissions'] {
  const exact: LoggedOmission[] = [];
  const similar: LoggedOmission[] = [];
  const isPast = pastIn(known);
  for (const omission of known.runs.omissions.named()) {
    const { ref, rules, catalogedAs } = omission;
    if (!ref) continue;
    const isExact = name.names(ref);
    // Of the names that an engine makes up in each run, only one is recorded.
    const isOneOfMany = rules[0]?.value === 'internal' || rules[0]?.value === 'dbtTemporaryTables';
    const isSimilar =
      (catalogedAs === undefined && name.occursIn(ref.namespace, ref.name)) ||
      (isOneOfMany && name.hasShapeOf(ref));
    if ((isExact || isSimilar) && !isPast(omission, ref)) (isExact ? exact : similar).push(omission);
  }
  const { items, total } = firstOf(exact.length > 0 ? exact : similar, MENTIONS);
  return {
    items: items.map((omission) => explained(omission, known)),
    total,
    areSimilar: exact.length === 0,
  };
}

/** Makes a test of whether the rules have changed and the name has reached the catalog, or its definition has gone. */
function pastIn({ graph, definitions }: Knowledge): (omission: LoggedOmission, ref: Ref) => boolean {
  const folded = ({ type, namespace, name }: Ref): string => `${type} ${namespace} ${name}`.toLowerCase();
  let cataloged: Set<string> | undefined;
  return ({ rules, source }, ref) => {
    if (!definitions.some(({ name }) => name === source.name)) return true;
    if (rules.some((rule) => isInForce(rule, source.name, definitions))) return false;
    cataloged ??= new Set(Array.from(graph.nodes.values(), folded));
    return cataloged.has(folded(ref));
  };
}

function explained(omission: LoggedOmission, known: Knowledge): Explanation {
  const { rules, source } = omission;
  return {
    ...omission,
    rules: rules.map((rule) => ({ ...rule, note: noteOn(rule, source.name, known.definitions) })),
    steps: stepsFor(omission, known),
  };
}

function limitsOf({ runs, live, rejections }: Knowledge): string[] {
  const overflows = runs.omissions.unnamed().map(({ rules: [rule], source }) => {
    const what = rule ? `${rule.key} “${rule.value}”` : 'the rules';
    return `In the definition ${source.name}, ${what} left out more names than were recorded.`;
  });
  const others = [
    runs.omissions.hasOverflowed && 'Older names that rules left out are not searched.',
    runs.gaps.hasOverflowed && 'Older gaps are not searched.',
    live?.hasOlderLetters() &&
      'Older dead letters are not searched. To see them, run: tributary dead-letters list',
    live?.letters.latest().some(({ isPartial }) => isPartial) &&
      'A dead letter has more names than are searched.',
    rejections?.isPartial && 'The rejected events have more names than are searched.',
  ];
  return [...overflows.slice(0, MENTIONS), ...others.filter((text) => typeof text === 'string')];
}
