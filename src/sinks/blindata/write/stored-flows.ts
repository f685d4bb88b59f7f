/** Reads stored flows whole, and gives them up. */
import type { QualifiedName } from '../../../model/names/matching.js';
import type { Outcome } from '../../../model/report.js';
import type { Blindata } from '../client/blindata.js';
import { type Entity, type Flow, valuesOf } from '../client/objects.js';
import { JOB_TABLE_TYPE } from '../resolve/wanted-entity.js';
import { type Claimant, claimsOn } from '../tenant/claims.js';
import { looksTheSame, ORIGIN } from '../tenant/stamps.js';
import { holdersOf, isDocumentedFlow, isHeldBy, releasedFlow, underAnotherName } from './flow-claims.js';

export interface FlowTerms {
  claimant: Claimant;
  /** Whether people's work may go in the System of this dataset namespace. */
  mayReplaceDocumentation: (dataset: QualifiedName) => boolean;
  /** Another flow is about to be stored under its name. */
  isNameNeeded?: boolean;
}

/** A server may leave properties and links out of a listing. They tell whose a flow is, and what people added. */
export async function wholeFlows({ flows }: Blindata, listed: readonly Flow[]): Promise<Flow[]> {
  const whole: Flow[] = [];
  for (const flow of listed) {
    const stored = flow.additionalProperties === undefined ? await flows.get(flow.uuid) : flow;
    if (stored) whole.push(stored);
  }
  return whole;
}

/** Gives up a flow that is no longer stated. It is read again first, as a person may have edited it since it was listed. */
export async function releaseFlow(
  blindata: Blindata,
  uuid: string,
  terms: FlowTerms,
): Promise<Outcome | undefined> {
  const { claimant, isNameNeeded } = terms;
  const stored = await blindata.flows.get(uuid);
  if (!stored) return undefined;
  const isUnmarked = holdersOf(stored).length === 0;
  const ends = isUnmarked || isDocumentedFlow(stored) ? await entitiesAt(blindata, stored) : [];
  if (isUnmarked && !ends.every((end) => mayHaveWritten(claimant, end))) return undefined;

  const rest = isHeldBy(stored, claimant) ? releasedFlow(stored, claimant, isLifted(ends, terms)) : stored;
  if (!rest) {
    await blindata.flows.remove(uuid);
    return 'removed';
  }
  const revised = isNameNeeded ? underAnotherName(rest) : rest;
  if (looksTheSame(stored, revised)) return undefined;
  await blindata.flows.replace(revised);
  return 'updated';
}

async function entitiesAt({ entities }: Blindata, flow: Flow): Promise<Entity[]> {
  const ends = [flow.fromPhysicalEntity, flow.toPhysicalEntity].flatMap((end) => end ?? []);
  const found = await Promise.all(ends.map(({ uuid }) => entities.get(uuid)));
  return found.flatMap((entity) => entity ?? []);
}

/** A flow of format version 1 names no deployment. It is another's if it ends at an entity that only others need. */
function mayHaveWritten(claimant: Claimant, end: Entity): boolean {
  const claims = claimsOn(end);
  return claims.length === 0 || claims.some(({ holder }) => holder && !claimant.isForeign(holder));
}

/** Policies are about datasets, so a flow follows those of the datasets at its ends. */
function isLifted(ends: readonly Entity[], { mayReplaceDocumentation }: FlowTerms): boolean {
  const datasets = ends.filter(({ tableType }) => tableType !== JOB_TABLE_TYPE);
  const mayReplace = (dataset: Entity): boolean => {
    const [namespace] = valuesOf(dataset, ORIGIN.namespace);
    const [name = ''] = valuesOf(dataset, ORIGIN.name);
    return namespace !== undefined && mayReplaceDocumentation({ namespace, name });
  };
  return datasets.length > 0 && datasets.every(mayReplace);
}
