/** What the runs of one definition ask of its tenant. The contract of each method is in `RunTarget`. */
import { type Definition, derivedUuid } from '../../engine/definition.js';
import { Outcomes } from '../../engine/outcomes.js';
import { Cause, ResultRecord } from '../../engine/records.js';
import type { RunTarget } from '../../engine/sink.js';
import type { Survey, SystemFinder } from '../../engine/survey.js';
import { sortBy } from '../../model/collections.js';
import { Gap } from '../../model/gaps.js';
import { Ref } from '../../model/ref.js';
import { Removal } from '../../model/removal.js';
import type { Subject } from '../../model/subject.js';
import type { Stream, Tell } from '../../runtime/streams.js';
import { inParallel, retryOutages, type Task } from '../../runtime/waiting.js';
import { nothingIfRefused } from './client/blindata.js';
import { Entity, Field, System, valuesOf } from './client/objects.js';
import { findDoubted } from './compare/doubted.js';
import { findMisplaced, releasesOf, removeEmptiedSystems } from './misplaced.js';
import { locator } from './resolve/places.js';
import { holdingSystem, ownersOf, ownerStamp, pinNotFound, SYSTEM_STAMPS } from './resolve/system-rules.js';
import { Systems } from './resolve/systems.js';
import { EntityChange } from './tenant/changes.js';
import { claimsOn, holderFor } from './tenant/claims.js';
import { isCreatedByUs, NOTE_PREFIX, STAMPS } from './tenant/stamps.js';
import type { Tenant } from './tenant/tenant.js';
import { EntityIndex } from './write/entity-index.js';

/** The sink's own stages, on Kafka or in memory. Each call returns once it has had its effect. */
export interface TenantStages extends Pick<RunTarget, 'entitiesWritten' | 'flushed'> {
  writeEntities(changes: EntityChange[], outcomes: Outcomes): Promise<void>;
  writeResults(results: ResultRecord[], outcomes: Outcomes): Promise<void>;
}

export class TenantTarget implements RunTarget {
  constructor(
    private readonly tenant: Tenant,
    private readonly definition: Definition,
    private readonly stages: TenantStages,
    private readonly task: Task,
  ) {}

  entitiesWritten(): Promise<void> {
    return this.stages.entitiesWritten();
  }

  flushed(): Promise<void> {
    return this.stages.flushed();
  }

  /** Changes when people map a System, and not when Tributary creates one for itself. */
  async fingerprint(): Promise<unknown> {
    const { cacheKey, deployment } = this.tenant;
    const systems = await this.systems().all();
    const { namespaceMappings, jobSystems } = this.definition.rules;
    const isNamed = (system: System): boolean =>
      [...namespaceMappings, ...jobSystems].some(
        ({ systemName, systemUuid }) => systemName === system.name || systemUuid === system.uuid,
      );
    const mappings = systems.flatMap((system) => {
      const stamps = [SYSTEM_STAMPS.namespace, SYSTEM_STAMPS.project].flatMap((stamp) =>
        valuesOf(system, stamp),
      );
      const isCreated = ownersOf(system).length > 0;
      return (isCreated ? stamps.length > 1 : stamps.length > 0 || isNamed(system))
        ? [[system.uuid, system.name, stamps]]
        : [];
    });
    return [cacheKey, deployment.mark, deployment.formerMarks, mappings];
  }

  async systemFinder(isFresh = false): Promise<SystemFinder> {
    const locate = locator(
      this.definition,
      await (isFresh ? this.systems().refresh() : this.systems().all()),
    );
    return (dataset, spelling) => {
      const { system } = locate(dataset, spelling);
      return system && holdingSystem(this.definition, system);
    };
  }

  async restoreResults(results: readonly ResultRecord[], outcomes: Outcomes): Promise<void> {
    await this.stages.writeResults([...results], outcomes);
  }

  findDoubted(subjects: Stream<Subject>, cause: Cause, outcomes: Outcomes, tell: Tell): Promise<string[]> {
    return findDoubted(subjects, this.tenant, [cause], { ...this.task, outcomes, tell });
  }

  async findMisplaced(surveyed: Survey): Promise<Removal[]> {
    const { tenant, definition, task } = this;
    // The recheck may have created Systems.
    return findMisplaced(tenant.blindata(task), tenant, definition, surveyed, await this.systems().refresh());
  }

  async removeMisplaced(removals: readonly Removal[], cause: Cause, outcomes: Outcomes): Promise<void> {
    const { tenant, definition, task } = this;
    await this.stages.writeEntities(releasesOf(removals, tenant, definition, cause), outcomes);
    const emptied = await removeEmptiedSystems(tenant.blindata(task), definition, removals);
    if (emptied === 0) return;
    await this.systems().refresh();
    outcomes.count([cause], 'systems', 'removed', emptied);
  }

  async uuidOf(name: string, subjects: ReadonlySet<string>): Promise<string | undefined> {
    const holder = holderFor(this.tenant.deployment, name);
    // Format version 1 named no holder. Its claims tell the uuid if only one is on every entity of the definition.
    let common: string[] | undefined;
    for await (const entity of this.tenant.blindata(this.task).entities.list()) {
      const claims = claimsOn(entity).filter(({ subject }) => subjects.has(subject));
      const own = claims.find((claim) => claim.holder === holder);
      if (own) return own.uuid;
      const uuids = claims.flatMap((claim) => (claim.holder ? [] : claim.uuid));
      if (uuids.includes(derivedUuid(name))) return undefined;
      if (uuids.length > 0) common = (common ?? uuids).filter((uuid) => uuids.includes(uuid));
    }
    return common?.length === 1 ? common[0] : undefined;
  }

  /** CUTOFF holds only in a System that the definition owns. The old stamp stays, as another deployment may have that uuid. */
  async inherit(formerUuids: ReadonlySet<string>): Promise<boolean> {
    const systems = this.systems();
    const stamp = ownerStamp(this.definition);
    let hasStamped = false;
    for (const system of await systems.refresh()) {
      const owners = valuesOf(system, stamp.name);
      if (owners.includes(stamp.value) || !owners.some((uuid) => formerUuids.has(uuid))) continue;
      // After a refusal the gap SHARED_SYSTEM_DOWNGRADED tells of it, and the next reconcile tries again.
      if (await systems.stamp(system, [stamp]).catch(nothingIfRefused)) hasStamped = true;
    }
    return hasStamped;
  }

  async missingPins(): Promise<Gap[]> {
    const { actions, connection } = this.definition;
    const pins = actions?.pins.filter(({ systemUuid }) => systemUuid) ?? [];
    if (pins.length === 0 || !connection) return [];
    const systems = await retryOutages(() => this.systems().refresh(), this.task);
    return pins
      .filter(({ systemUuid }) => !systems.some(({ uuid }) => uuid === systemUuid))
      .map(({ projectId }) => pinNotFound(projectId));
  }

  async storedColumns(
    tables: readonly { ref: Ref; isBuilt: boolean }[],
  ): ReturnType<RunTarget['storedColumns']> {
    if (tables.length === 0) return [];
    const { tenant, definition, task } = this;
    const blindata = tenant.blindata(task);
    const index = new EntityIndex();
    const locate = locator(definition, await retryOutages(() => this.systems().refresh(), task));
    return inParallel(tables, tenant.concurrency, async ({ ref, isBuilt }) => {
      const { place } = locate(ref);
      const entity =
        place && (await retryOutages(() => index.find(blindata, place, false), task).catch(nothingIfRefused));
      return entity ? schemaOf(entity, isBuilt) : [];
    });
  }

  private systems(): Systems {
    return new Systems(this.tenant, this.task);
  }
}

/**
 * Of our own fields, only those count that a schema listed: the others are what lineage happened to name.
 * For a table that the crawl builds they would be an echo of the last crawl, and hide today's SQL.
 */
function schemaOf({ physicalFields }: Entity, isBuilt: boolean): { name: string; type?: string }[] {
  const isGone = (field: Field): boolean =>
    [STAMPS.stale, `${NOTE_PREFIX}retired`].some((mark) => valuesOf(field, mark).length > 0);
  const fields = (physicalFields ?? []).filter(
    (field) => !isGone(field) && (!isCreatedByUs(field) || (!isBuilt && field.ordinalPosition)),
  );
  return sortBy(fields, ({ name }) => name)
    .sort((a, b) => (a.ordinalPosition ?? Infinity) - (b.ordinalPosition ?? Infinity) || 0)
    .map(({ name, type }) => ({ name, type: type ?? undefined }));
}
