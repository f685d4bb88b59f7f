/** What Tributary wrote to a tenant, and no configured definition looks after any more. */
import { distinct } from '../../../model/collections.js';
import { progressCounter, type Tell } from '../../../runtime/streams.js';
import { type Blindata, collect } from '../client/blindata.js';
import type { Entity, Flow } from '../client/objects.js';
import { type Claim, Claimant, claimsOn, deploymentOf } from '../tenant/claims.js';
import { isStale } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';
import { holdersOf } from '../write/flow-claims.js';
import { entitiesWithClaims } from '../compare/listings.js';

/** Another deployment that writes to the tenant, or that this one was before it moved. */
export interface OtherDeployment {
  mark: string;
  entities: number;
}

export interface UnattendedSearch {
  /** Whether one of the tenant's definitions has the subject now. Nothing if the catalog does not know it. */
  stands: (subject: string) => boolean | undefined;
  onEntity: (entity: Entity) => unknown;
  onFlow: (flow: Flow) => unknown;
  tell: Tell;
}

/** Also gives the other deployments, which the same pass comes across. */
export async function findUnattended(
  blindata: Blindata,
  tenant: Tenant,
  { stands, onEntity, onFlow, tell }: UnattendedSearch,
): Promise<OtherDeployment[]> {
  const { deployment, definitions } = tenant;
  const all = new Claimant({ ...deployment, formerMarks: [] }, definitions);
  const ours = new Claimant(deployment, []);
  // Format version 1 named no deployment, so a claim for a subject that this one never had is another's.
  const isAttended = ({ subject, holder }: Claim): boolean =>
    ours.isForeign(holder) || (stands(subject) ?? holder === undefined);
  const count = progressCounter(tell, (done) => `Looked for the owners of ${done} entities and flows`);

  const entitiesByMark = new Map<string, number>();
  for (const system of await collect(blindata.systems.list())) {
    for await (const entities of entitiesWithClaims(blindata, tenant, system, { withFields: false })) {
      for (const entity of entities) {
        const claims = claimsOn(entity);
        if (claims.length > 0 && !claims.some(isAttended)) await onEntity(entity);
        const marks = claims.flatMap(({ holder }) =>
          holder && ours.isForeign(holder) ? deploymentOf(holder) : [],
        );
        for (const mark of distinct(marks)) entitiesByMark.set(mark, (entitiesByMark.get(mark) ?? 0) + 1);
      }
      count(entities.length);
    }
  }
  for await (const flow of blindata.flows.list()) {
    const holders = holdersOf(flow);
    const isHeld = holders.some((holder) => ours.isForeign(holder) || all.isHolder(holder));
    if (holders.length > 0 && !isHeld && !isStale(flow)) await onFlow(flow);
    count();
  }
  return Array.from(entitiesByMark, ([mark, entities]) => ({ mark, entities }));
}
