import { isEcho, latest, type Outcomes } from '../../../engine/outcomes.js';
import type { Cause } from '../../../engine/records.js';
import { groupBy } from '../../../model/collections.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { refLabel } from '../../../model/ref.js';
import { noEffects } from '../../../model/report.js';
import { inParallel, type Task, retryOutages } from '../../../runtime/waiting.js';
import { type Blindata, isConflict, Refusal } from '../client/blindata.js';
import type { Entity } from '../client/objects.js';
import type { Documented, EntityChange, FlowsChange, Place, WantedEntity } from '../tenant/changes.js';
import { keyOfChange } from '../resolve/places.js';
import { systemsKey } from '../resolve/systems.js';
import type { Tenant } from '../tenant/tenant.js';
import { BatchCache, entityKey, hashOf, type WriteCacheEntry } from './write-cache.js';
import { checksumOf, isSettled } from './checksum.js';
import type { CheckChange } from './check-plan.js';
import { type Claimant, claimantOf, claimsOn } from '../tenant/claims.js';
import { EntityIndex } from './entity-index.js';
import { EntityWriter } from './entity-writer.js';
import { absentColumns } from './revise.js';
import { type Fit, withFittingTexts } from './long-texts.js';
import { givenName, hasLongText } from '../tenant/stamps.js';

export interface SinkContext extends Task {
  outcomes: Outcomes;
  /** Blindata will not take the change. It goes to dead letters. */
  refuse: (change: EntityChange | FlowsChange | CheckChange, reason: Gap) => void;
  /** Has these subjects sent through all stages again. */
  recheck: (subjects: string[], what: Cause['recheck']) => Promise<void>;
}

interface Work extends SinkContext {
  blindata: Blindata;
  cacheEntries: BatchCache;
}

/** Writes entities, with their fields and routines, to one tenant. */
export class EntitySink {
  readonly index = new EntityIndex();

  constructor(private readonly tenant: Tenant) {}

  async write(batch: readonly EntityChange[], context: SinkContext): Promise<void> {
    const { cache, concurrency } = this.tenant;
    this.index.dropExpired();
    const changes = latest(batch, ({ subject, place, definitions, misplaced }) =>
      JSON.stringify([subject, place?.system.uuid, definitions, misplaced]),
    );
    const cacheEntries = await BatchCache.read(
      cache,
      changes.flatMap((change) => [...this.entityKeys(change), ...this.keysOfOthers(change)]),
    );
    const work = { ...context, cacheEntries, blindata: this.tenant.blindata(context) };
    try {
      await inParallel(groupBy(changes, keyOfChange).values(), concurrency, async (ofOneName) => {
        for (const change of ofOneName) await this.writeOne(change, work);
      });
    } finally {
      await cacheEntries.flush();
    }
  }

  private async writeOne(change: EntityChange, context: Work): Promise<void> {
    const { cacheEntries } = context;
    const { causes, place, entity, table, misplaced, definitions } = change;
    // Removing a misplaced entity bypasses the write cache, whose entry describes the subject's correct entity.
    if (misplaced && place) {
      await this.store({ ...change, place }, misplaced, context);
      return;
    }
    const keys = this.entityKeys(change);
    const earlier = keys.map((key) => cacheEntries.get(key));
    const hash = hashOf(change);
    if (
      earlier.every((cacheEntry) => cacheEntry?.hash === hash) &&
      !causes.some(({ recheck }) => recheck === 'entity' || recheck === 'all')
    ) {
      countUnchanged(change, context.outcomes);
      return;
    }

    // The entry is deleted first. If the process died during the write, the old entry could hide a later change.
    await cacheEntries.revoke(keys);
    // A redelivered change can be from before another definition had the entity, and undo what that one has written.
    const isSameEntity = (key: string): boolean =>
      cacheEntries.get(key)?.stored?.system === place?.system.name;
    await cacheEntries.forgetHashes(this.keysOfOthers(change).filter(isSameEntity));
    const knownUuid = earlier[0]?.stored?.uuid;
    const { stored, isAmbiguous } = place ? await this.store({ ...change, place }, knownUuid, context) : {};
    const failure = stored instanceof Refusal ? gapOf(change, stored) : change.systemFailure;
    if (entity && change.systemFailure && !isEcho(change)) context.refuse(change, change.systemFailure);
    const isRefused = failure !== undefined || change.isSystemRefused || undefined;
    const isLeftOut = change.isDropped && !stored && !isRefused;
    // With no hash the table is written when it returns, even if it is the same as before.
    if (isLeftOut) return cacheEntries.give(keys, { isWithdrawn: true });
    const cacheEntry: WriteCacheEntry = entity
      ? {
          isRefused,
          failure: failure?.code === 'WRITE_FAILED' ? failure : undefined,
          ...(place &&
            stored &&
            !(stored instanceof Refusal) && {
              // With no hash the next change is tried again, and reports the gap again.
              hash: isAmbiguous ? undefined : hash,
              checksum: isSettled(stored, place, entity) ? checksumOf(stored, this.tenant) : undefined,
              stored: whereabouts(stored, place, absentColumns(entity), claimantOf(this.tenant, definitions)),
            }),
        }
      : { hash: isRefused ? undefined : hash, isWithdrawn: true, table };
    await cacheEntries.give(keys, cacheEntry);
  }

  /** Gives the stored entity, nothing if there is none, or Blindata's refusal. */
  private async store(
    change: EntityChange & { place: Place },
    knownUuid: string | undefined,
    context: Work,
  ): Promise<{ stored?: Entity | Refusal; isAmbiguous?: boolean }> {
    const { causes, subject, ref, place } = change;
    const claimant = claimantOf(this.tenant, change.definitions, change.predecessors);
    const { blindata } = context;
    const effects = noEffects();
    const fitted = { claimant, ...change };
    const writer = new EntityWriter(blindata, this.index, fitted, effects);
    const attempt = (fit: Fit): Promise<Entity | undefined> => {
      fitted.entity = change.entity && withTexts(change.entity, fit);
      return writer.attempt(knownUuid).catch((error: unknown) => {
        if (isConflict(error)) return writer.attempt(knownUuid);
        throw error;
      });
    };
    const report = (shortened: Gap): void => context.outcomes.report(causes, shortened);
    try {
      const stored = await retryOutages(
        () => withFittingTexts(this.tenant, { subject: refLabel(ref), report, attempt }),
        context,
      );
      return { stored, isAmbiguous: writer.isAmbiguous };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const system = await blindata.systems.get(place.system.uuid).catch(() => 'unknown');
      if (!system) {
        // The System was deleted after the change was resolved.
        await this.tenant.cache.delete([systemsKey(this.tenant)]);
        await context.recheck([subject], 'all');
      } else if (!isEcho(change)) context.refuse(change, gapOf(change, error));
      return { stored: error };
    } finally {
      context.outcomes.add(causes, effects);
      if (writer.affected.length > 0) await context.recheck(writer.affected, 'all');
    }
  }

  private entityKeys({ definitions, subject }: EntityChange): string[] {
    return definitions.map((definition) => entityKey(this.tenant, definition, subject));
  }

  /** Those of the tenant's other definitions, if the change writes an entity's contents. */
  private keysOfOthers({ definitions, subject, place, entity }: EntityChange): string[] {
    if (!place || !entity) return [];
    const others = this.tenant.definitions.filter(({ name }) => !definitions.includes(name));
    return others.map(({ name }) => entityKey(this.tenant, name, subject));
  }
}

function countUnchanged({ causes, entity }: EntityChange, outcomes: Outcomes): void {
  if (!entity) return;
  outcomes.count(causes, 'entities', 'unchanged');
  outcomes.count(causes, 'fields', 'unchanged', entity.fields.length);
  outcomes.count(causes, 'routines', 'unchanged', entity.routine ? 1 : 0);
}

function gapOf({ ref }: EntityChange, { code, message }: Refusal): Gap {
  return gap(code, refLabel(ref), message);
}

function withTexts(entity: WantedEntity, fit: Fit): WantedEntity {
  if (!hasLongText(entity)) return entity;
  const documented = <T extends Documented>(object: T, kind: string): T => ({
    ...object,
    description: fit(kind, object.description),
    properties: object.properties.map(({ name, value }) => ({ name, value: fit('property value', value) })),
  });
  const { fields, routine } = entity;
  return {
    ...documented(entity, 'description'),
    tableType: fit('type', entity.tableType),
    fields: fields.map((field) => ({
      ...documented(field, 'field description'),
      type: fit('type', field.type),
    })),
    routine: routine && {
      ...documented(routine, 'routine description'),
      definition: fit('routine definition', routine.definition),
    },
  };
}

function whereabouts(
  entity: Entity,
  place: Place,
  removedFields: string[],
  claimant: Claimant,
): WriteCacheEntry['stored'] {
  const { uuid, schema, name, physicalFields } = entity;
  const fields = (physicalFields ?? []).map((field) => ({
    uuid: field.uuid ?? '',
    name: givenName(field),
    storedName: givenName(field) === field.name ? undefined : field.name,
  }));
  const isShared = claimsOn(entity).some(({ holder }) => claimant.isForeign(holder)) || undefined;
  return { uuid, system: place.system.name, schema: schema ?? '', name, fields, removedFields, isShared };
}
