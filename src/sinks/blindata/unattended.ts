/** What Tributary wrote to a tenant, and no configured definition looks after any more. */
import { groupBy } from '../../model/collections.js';
import { standingOf } from '../../model/standing.js';
import type { Subject } from '../../model/subject.js';
import { type Blindata, collect } from './client/blindata.js';
import type { Entity, Flow } from './client/objects.js';
import type { Tenant } from './tenant/tenant.js';
import { type Claim, Claimant, claimsOn, deploymentOf } from './tenant/claims.js';
import { holdersOf } from './write/flow-claims.js';
import { isStale } from './tenant/stamps.js';

export interface Unattended {
  entities: Entity[];
  flows: Flow[];
  /** The other deployments that write to the tenant, or that this one was before it moved. */
  otherDeployments: { mark: string; entities: number }[];
}

export async function findUnattended(
  blindata: Blindata,
  { deployment, definitions }: Tenant,
  subjectOf: (id: string) => Subject | undefined,
): Promise<Unattended> {
  const all = new Claimant({ ...deployment, formerMarks: [] }, definitions);
  const isForeign = (holder: string | undefined): boolean => new Claimant(deployment, []).isForeign(holder);
  const isAttended = (claim: Claim): boolean => {
    const subject = subjectOf(claim.subject);
    if (isForeign(claim.holder)) return true;
    // Format version 1 named no deployment, so a claim for a subject that this one never had is another's.
    if (!subject) return claim.holder === undefined;
    return definitions.some(({ name }) => standingOf(subject, name));
  };

  const entities = await collect(blindata.entities.list());
  const marks = entities.flatMap((entity) => [
    ...new Set(
      claimsOn(entity).flatMap(({ holder }) => (holder && isForeign(holder) ? deploymentOf(holder) : [])),
    ),
  ]);
  return {
    entities: entities.filter((entity) => claimsOn(entity).length > 0 && !claimsOn(entity).some(isAttended)),
    flows: await collect(blindata.flows.list(), (flow) => {
      const holders = holdersOf(flow);
      return (
        holders.length > 0 &&
        !isStale(flow) &&
        !holders.some((holder) => isForeign(holder) || all.isHolder(holder))
      );
    }),
    otherDeployments: Array.from(
      groupBy(marks, (mark) => mark),
      ([mark, { length }]) => ({ mark, entities: length }),
    ),
  };
}
