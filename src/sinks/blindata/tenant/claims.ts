/** Whose an object in Blindata is. Several definitions, of one deployment or of several, can need the same one. */
import { type DefinitionId, type Deployment, MARK_LENGTH } from '../../../engine/definition.js';
import { digest } from '../../../model/digest.js';
import { memoized } from '../../../model/memoized.js';
import { type Named, valuesOf, withValues } from '../client/objects.js';
import { hasLongText, shortened, STAMPS } from './stamps.js';
import type { Tenant } from './tenant.js';

/** One definition needs an entity for one subject. */
export interface Claim {
  subject: string;
  uuid: string;
  /** `<deployment>.<definition>`. Format version 1 wrote none. */
  holder?: string;
}

const CLAIM = /^(?<subject>[^/]*)\/(?<uuid>.*?)(?: @(?<holder>[\w-]{8}\.[\w-]{6}))?$/s;

export function claimsOn(entity: Named): Claim[] {
  return valuesOf(entity, STAMPS.claim).flatMap((value) => {
    const { subject, uuid, holder } = CLAIM.exec(value)?.groups ?? {};
    return subject && uuid ? { subject, uuid, holder } : [];
  });
}

export function withClaims<T extends Named>(entity: T, claims: readonly Claim[]): T {
  const values = claims.map(
    ({ subject, uuid, holder }) => `${subject}/${uuid}${holder ? ` @${holder}` : ''}`,
  );
  return withValues(entity, STAMPS.claim, values.sort());
}

export function holderFor({ mark }: Deployment, definition: string): string {
  return `${mark}.${markOfDefinition(definition)}`;
}

const markOfDefinition = memoized((name) => digest(name).slice(0, 6));

export function deploymentOf(holder: string): string {
  return holder.slice(0, MARK_LENGTH);
}

/** The definitions for which a change is written. What their predecessors had is theirs. */
export class Claimant {
  readonly holders: string[];
  /** Those of the predecessors too. */
  readonly uuids: string[];
  private readonly formerHolders: string[];

  constructor(
    readonly deployment: Deployment,
    private readonly definitions: readonly DefinitionId[],
    predecessors: readonly DefinitionId[] = [],
  ) {
    this.holders = definitions.map(({ name }) => holderFor(deployment, name));
    this.formerHolders = predecessors.map(({ name }) => holderFor(deployment, name));
    this.uuids = [...definitions, ...predecessors].map(({ uuid }) => uuid);
  }

  claimsFor(subject: string): Claim[] {
    return this.definitions.map(({ uuid }, index) => ({ subject, uuid, holder: this.holders[index] }));
  }

  owns({ uuid, holder }: Claim): boolean {
    return holder === undefined ? this.uuids.includes(uuid) : this.isHolder(holder);
  }

  isHolder(holder: string): boolean {
    return (
      this.holders.includes(holder) ||
      this.formerHolders.includes(holder) ||
      this.deployment.formerMarks.includes(deploymentOf(holder))
    );
  }

  /** Whether the holder is known to be of another deployment. */
  isForeign(holder: string | undefined): boolean {
    const { mark, formerMarks } = this.deployment;
    return holder !== undefined && ![mark, ...formerMarks].includes(deploymentOf(holder));
  }

  /**
   * Notes on an object what the deployment says of it. It gives nothing if another deployment has said
   * something newer. So of two that disagree, the one whose content changed last is shown, and they take no turns.
   */
  stating<T extends Named>(object: T, content: unknown): T | undefined {
    const stated = statedOn(object);
    const others = stated.filter((one) => this.isForeign(one));
    // A replacer makes `stringify` several times slower, and few objects need one.
    const text = JSON.stringify(
      content,
      hasLongText(content) ? (_key, value) => shortened(value) : undefined,
    );
    const ours = `${this.deployment.mark}.${digest(text).slice(0, 8)}`;
    const isOutdone = stated.includes(ours) && this.isForeign(stated.at(-1));
    return isOutdone ? undefined : withStated(object, [...others, ours]);
  }

  /** The object without the note that `stating` made. */
  leaving<T extends Named>(object: T): T {
    return withStated(
      object,
      statedOn(object).filter((one) => this.isForeign(one)),
    );
  }

  isStatedByOthers(object: Named): boolean {
    return statedOn(object).some((one) => this.isForeign(one));
  }
}

export function claimantOf(
  { deployment, definitions }: Tenant,
  names: readonly string[],
  predecessors?: readonly DefinitionId[],
): Claimant {
  return new Claimant(
    deployment,
    definitions.filter(({ name }) => names.includes(name)),
    predecessors,
  );
}

/** Oldest first. It is one property, because Blindata need not keep the order of several. */
export function statedOn(object: Named): string[] {
  return valuesOf(object, STAMPS.stated).flatMap((value) => value.split(' '));
}

function withStated<T extends Named>(object: T, stated: readonly string[]): T {
  return withValues(object, STAMPS.stated, stated.length > 0 ? [stated.join(' ')] : []);
}
