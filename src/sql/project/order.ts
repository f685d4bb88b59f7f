/** The order in which the actions of a project are traced, so that a table has its columns before it is read. */
import { getOrAdd } from '../../model/collections.js';
import type { ParsedAction } from './parsed-action.js';

/**
 * Each action comes after its dependencies, and after the actions that create the tables and routines that it names.
 * One that alters a table comes as early as that allows, so that readers see the table as it ends up. Actions on a
 * cycle keep the order in which they are met.
 */
export function inDataOrder(actions: readonly ParsedAction[]): ParsedAction[] {
  const byTarget = new Map<string, ParsedAction[]>();
  const creators = new Map<string, ParsedAction[]>();
  for (const parsed of actions) {
    getOrAdd(byTarget, parsed.action.target, () => []).push(parsed);
    for (const name of parsed.creates) getOrAdd(creators, name, () => []).push(parsed);
  }
  const predecessorsOf = ({ action, uses, creates }: ParsedAction): ParsedAction[] => [
    ...[...uses].flatMap((name) => (creates.has(name) ? [] : (creators.get(name) ?? []))),
    ...(action.dependencies ?? []).flatMap((target) => byTarget.get(target) ?? []),
  ];

  const ordered: ParsedAction[] = [];
  const met = new Set<ParsedAction>();
  // A stack of its own, since a chain can be thousands of actions long.
  const starts = [...actions.filter(({ altersOthers }) => altersOthers), ...actions];
  const pending = starts.map((parsed) => ({ parsed, isReady: false })).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { parsed, isReady } = next;
    if (isReady) ordered.push(parsed);
    if (met.has(parsed)) continue;
    met.add(parsed);
    pending.push({ parsed, isReady: true });
    for (const earlier of predecessorsOf(parsed))
      if (!met.has(earlier)) pending.push({ parsed: earlier, isReady: false });
  }
  return ordered;
}
