import { type Blindata, isConflict, Refusal } from '../../blindata/blindata.js';
import type { Entity } from '../../blindata/objects.js';
import { groupBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { type Gap, gap } from '../../model/gaps.js';
import { refLabel } from '../../model/ref.js';
import { noEffects } from '../../model/report.js';
import { inParallel, type Task, throughOutages } from '../../runtime/waiting.js';
import { isEcho, latest, type Outcomes } from '../outcomes.js';
import type { Cause } from '../records.js';
import type { EntityChange, FlowsChange, Place } from '../resolve/changes.js';
import { keyOfChange } from '../resolve/places.js';
import { systemsKey } from '../resolve/systems.js';
import type { Tenant } from '../tenant.js';
import { BatchReceipts } from './batch-receipts.js';
import type { CheckChange } from './check-plan.js';
import { EntityIndex } from './entity-index.js';
import { EntityWriter } from './entity-writer.js';
import { type Receipt, receiptKey } from './receipts.js';

export interface SinkContext extends Task {
  outcomes: Outcomes;
  /** Blindata will not take the change. It goes to dead letters. */
  refuse: (change: EntityChange | FlowsChange | CheckChange, reason: Gap) => void;
  /** Has these subjects sent through all stages again. */
  recheck: (subjects: string[], what: Cause['recheck']) => Promise<void>;
}

interface Work extends SinkContext {
  blindata: Blindata;
  receipts: BatchReceipts;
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
    const receipts = await BatchReceipts.read(
      cache,
      changes.flatMap((change) => this.receiptKeys(change)),
    );
    const work = { ...context, receipts, blindata: this.tenant.blindata(context) };
    try {
      await inParallel(groupBy(changes, keyOfChange).values(), concurrency, async (ofOneName) => {
        for (const change of ofOneName) await this.writeOne(change, work);
      });
    } finally {
      await receipts.flush();
    }
  }

  private async writeOne(change: EntityChange, context: Work): Promise<void> {
    const { receipts } = context;
    const { causes, place, entity, table, misplaced, definitions, mayCreate, mayReplaceDocumentation } =
      change;
    // The subject's receipt is about the entity that it has elsewhere.
    if (misplaced && place) return void (await this.store({ ...change, place }, misplaced, context));
    const keys = this.receiptKeys(change);
    const earlier = keys.map((key) => receipts.get(key));
    const hash = digest([place, entity, table, definitions, mayCreate, mayReplaceDocumentation]);
    if (
      earlier.every((receipt) => receipt?.hash === hash) &&
      !causes.some(({ recheck }) => recheck === 'entity' || recheck === 'all')
    ) {
      if (!entity) return;
      context.outcomes.count(causes, 'entities', 'unchanged');
      context.outcomes.count(causes, 'fields', 'unchanged', entity.fields.length);
      context.outcomes.count(causes, 'routines', 'unchanged', entity.routine ? 1 : 0);
      return;
    }

    // Should the write's outcome never be learned, no receipt must vouch for the old state.
    await receipts.revoke(keys);
    // A full recheck looks afresh, as a crawler may have stored the table since.
    const knownUuid = causes.some(({ recheck }) => recheck === 'all') ? undefined : earlier[0]?.stored?.uuid;
    const stored = place && (await this.store({ ...change, place }, knownUuid, context));
    const isRefused = stored === null || change.isSystemRefused || undefined;
    const receipt: Receipt = entity
      ? {
          isRefused,
          ...(place && stored && { hash, stored: whereabouts(stored, place, entity.removedFields) }),
        }
      : { hash: isRefused ? undefined : hash, isWithdrawn: true, table };
    await receipts.give(keys, receipt);
  }

  /** Gives the stored entity, nothing if there is none, or `null` if Blindata refused. */
  private async store(
    change: EntityChange & { place: Place },
    knownUuid: string | undefined,
    context: Work,
  ): Promise<Entity | undefined | null> {
    const { causes, subject, ref, place } = change;
    const uuids = this.tenant.definitions
      .filter(({ name }) => change.definitions.includes(name))
      .map(({ uuid }) => uuid);
    const claims = uuids.map((uuid) => `${subject}/${uuid}`);
    const { blindata } = context;
    const effects = noEffects();
    const writer = new EntityWriter(blindata, this.index, { ...change, claims }, effects);
    const attempt = (): Promise<Entity | undefined> =>
      throughOutages(() => writer.attempt(knownUuid), context);
    try {
      return await attempt().catch((error: unknown) => {
        if (isConflict(error)) return attempt();
        throw error;
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (
        await blindata.systems.get(place.system.uuid).then(
          (system) => !system,
          () => false,
        )
      ) {
        // The System was deleted after the change was resolved.
        await this.tenant.cache.delete([systemsKey(this.tenant)]);
        await context.recheck([subject], 'all');
      } else if (!isEcho(change)) context.refuse(change, gap('WRITE_REFUSED', refLabel(ref), error.message));
      return null;
    } finally {
      context.outcomes.add(causes, effects);
      if (writer.affected.length > 0) await context.recheck(writer.affected, 'all');
    }
  }

  private receiptKeys({ definitions, subject }: EntityChange): string[] {
    return definitions.map((definition) => receiptKey(this.tenant, definition, subject));
  }
}

function whereabouts(
  { uuid, schema, name, physicalFields }: Entity,
  place: Place,
  removedFields: string[],
): Receipt['stored'] {
  const fields = (physicalFields ?? []).map((field) => ({ uuid: field.uuid ?? '', name: field.name }));
  return { uuid, system: place.system.name, schema: schema ?? '', name, fields, removedFields };
}
