/** Whose a stored flow is, and what it becomes when a definition needs it or gives it up. Nothing here calls Blindata. */
import { type Flow, valuesOf, withValues } from '../client/objects.js';
import { SCOPE_PREFIXES } from '../resolve/resolve.js';
import type { Claimant } from '../tenant/claims.js';
import {
  crawlerFor,
  type FlowName,
  formatFlowName,
  parseFlowName,
  partsOfOwner,
} from '../tenant/flow-names.js';
import { hasPeoplesWork, isStale, markedStale, STAMPS } from '../tenant/stamps.js';

export const DESCRIPTION_PREFIX = 'OpenLineage: ';

/** Whether some deployment of Tributary made the flow. */
export function isOurFlow({ scope, name }: Flow): boolean {
  const parsed = parseFlowName(name);
  return parsed !== undefined && (isOurScope(scope) || parsed.owner !== undefined);
}

/** Whether the scope is that of one job or dataset. Actions share scopes, which can have any name. */
export function isOurScope(scope: Flow['scope']): boolean {
  return Object.values(SCOPE_PREFIXES).some((prefix) => scope?.startsWith(`${prefix}|`));
}

export function isDocumentedFlow(flow: Flow): boolean {
  const parsed = parseFlowName(flow.name);
  return (
    !parsed ||
    formatFlowName(parsed) !== flow.name ||
    hasPeoplesWork({ ...flow, description: hasOurDescription(flow) ? undefined : flow.description })
  );
}

/**
 * Those that need the flow, in the order of their coming. The name tells who made it, until a property says
 * otherwise. Format version 1 named only an action's definition.
 */
export function holdersOf(flow: Flow): string[] {
  const [stamped] = valuesOf(flow, STAMPS.claim);
  if (stamped) return stamped.split(' ');
  const { holder, owner } = parseFlowName(flow.name) ?? {};
  if (holder) return [holder];
  return owner ? [partsOfOwner(owner).crawler] : [];
}

/** The holders that the claimant does not speak for. In a job's scope, it speaks for its whole deployment. */
export function otherHoldersOf(flow: Flow, claimant: Claimant): string[] {
  const isOfAction = parseFlowName(flow.name)?.owner !== undefined;
  return holdersOf(flow).filter((holder) =>
    isOfAction
      ? !claimant.isHolder(holder) && !claimant.uuids.some((uuid) => crawlerFor(uuid) === holder)
      : claimant.isForeign(holder),
  );
}

export function isHeldBy(flow: Flow, claimant: Claimant): boolean {
  const holders = holdersOf(flow);
  if (holders.length === 0) return isOurFlow(flow);
  return otherHoldersOf(flow, claimant).length < holders.length;
}

export function isHeldByAnotherDeployment(flow: Flow, claimant: Claimant): boolean {
  return holdersOf(flow).some((holder) => holder.includes('.') && claimant.isForeign(holder));
}

/** The flow with the claimant among its holders. The last to come gives the description, so they take no turns. */
export function claimedFlow(
  stored: Flow,
  wanted: { name: FlowName; description: string },
  claimant: Claimant,
): Flow {
  const before = holdersOf(stored);
  const others = isStale(stored) ? [] : otherHoldersOf(stored, claimant);
  const isListed =
    before.length === others.length + 1 && claimant.holders.every((one) => before.includes(one));
  const holders = isListed ? before : [...others, ...claimant.holders];
  const speaks = claimant.holders.includes(holders.at(-1) ?? '') && hasOurDescription(stored);

  let flow = withValues(isListed ? stored : withHolders(stored, holders), STAMPS.stale, []);
  const name = parseFlowName(stored.name);
  // The name has no checksum to show a person's edit.
  if (name && !name.holder)
    flow = withValues(flow, STAMPS.name, [formatFlowName({ ...name, label: wanted.name.label })]);
  return speaks ? { ...flow, description: wanted.description } : flow;
}

/** The flow without the claimant, or nothing if it should be deleted. */
export function releasedFlow(
  stored: Flow,
  claimant: Claimant,
  mayReplaceDocumentation: boolean,
): Flow | undefined {
  const others = otherHoldersOf(stored, claimant);
  if (others.length > 0) return withHolders(stored, others);
  const mayGo = !isDocumentedFlow(stored) || (mayReplaceDocumentation && isOurFlow(stored));
  return mayGo ? undefined : markedStale(stored);
}

/** For a flow that stays while another, with other ends, takes its name. */
export function underAnotherName(flow: Flow): Flow {
  const name = parseFlowName(flow.name);
  if (!name) return flow;
  return { ...flow, name: formatFlowName({ ...name, label: `(${flow.uuid.slice(0, 8)}) ${name.label}` }) };
}

function withHolders(flow: Flow, holders: readonly string[]): Flow {
  return withValues(flow, STAMPS.claim, [holders.join(' ')]);
}

/** We write transformations in upper case, so words that a person has added show. A shortened text ends in a digest. */
function hasOurDescription({ description }: Flow): boolean {
  if (!description?.trim()) return true;
  const rest = description.slice(DESCRIPTION_PREFIX.length).replace(/~[\w-]{16}$/, '');
  return description.startsWith(DESCRIPTION_PREFIX) && rest === rest.toUpperCase();
}
