import { sortBy } from '../../../model/collections.js';
import type { UploadResult } from '../client/blindata.js';
import type { DiagnosedTenant } from '../client/client.js';
import { endsOfFlow, type Entity, type FlowRow } from '../client/objects.js';
import { ASSERTION } from '../write/check-plan.js';
import { EDITED, expectSame, objectsOn, type Scratch, TEXT } from './scratch.js';

const SQL = "SELECT id\nFROM source WHERE note = 'é'";
const SCHEMA = 'doctor';
const STARTED_AT = '2026-01-02T03:04:05.000Z';

/** One sample of each kind of object, all known by one scratch name. Each method throws at the first difference. */
export class Samples {
  private readonly name: string;
  private readonly uuids = { system: '', bucket: '', check: '' };
  private readonly tables = new Map<'source' | 'target', Entity>();

  constructor(
    private readonly blindata: DiagnosedTenant,
    private readonly scratch: Scratch,
  ) {
    this.name = scratch.name;
  }

  async systems(): Promise<void> {
    const { systems } = this.blindata;
    const traits = { name: this.name, subtype: 'DATABASE', technology: 'Tributary' };
    this.uuids.system = (await this.scratch.tripOf('System', systems, undefined, traits)).uuid;
  }

  async entities(): Promise<void> {
    const { entities } = this.blindata;
    const system = this.uuids.system;
    const physicalFields = ['id', 'note'].map((name, index) => ({
      name,
      type: 'STRING',
      ordinalPosition: index + 1,
    }));
    for (const role of ['source', 'target'] as const) {
      const traits = { name: `${this.name}-${role}`, schema: SCHEMA, tableType: 'TABLE' };
      const filter = { system, schema: SCHEMA, name: traits.name };
      const entity = await this.scratch.tripOf('entity', entities, filter, traits, {
        system: { uuid: system },
        physicalFields,
      });
      expectSame(
        'entity',
        { system, fields: fieldsOf({ physicalFields }) },
        { system: entity.system.uuid, fields: fieldsOf(entity) },
      );
      this.tables.set(role, entity);
    }
  }

  /** One is added and one removed, as when a schema changes. The third must keep its uuid, or it would lose its flows. */
  async fields(): Promise<void> {
    const { entities } = this.blindata;
    const entity = this.table('source');
    const [kept, dropped] = [fieldNamed(entity, 'id'), fieldNamed(entity, 'note')];
    const physicalFields = [kept, { name: 'total', type: 'NUMERIC', ordinalPosition: 2 }];
    await entities.replace({ ...entity, physicalFields }, [dropped]);
    const read = await entities.get(entity.uuid);
    expectSame('entity', { fields: fieldsOf({ physicalFields }) }, read && { fields: fieldsOf(read) });
    expectSame('field', { uuid: kept.uuid }, read && fieldNamed(read, 'id'));
  }

  async routines(): Promise<void> {
    const { name, uuids } = this;
    const traits = { name, schema: SCHEMA, type: 'PROCEDURE', definition: SQL };
    const filter = { system: uuids.system, schema: SCHEMA, name };
    await this.scratch.tripOf('routine', this.blindata.routines, filter, traits, {
      system: { uuid: uuids.system },
    });
  }

  async flows(): Promise<void> {
    const { name: scope, blindata } = this;
    const [from, to] = [this.table('source'), this.table('target')];
    const rowOf = (field: string): FlowRow => ({
      ...{ name: `${scope}-${field || 'table'}`, scope, description: TEXT },
      ...{ fromSystem: scope, fromSchema: SCHEMA, fromEntity: from.name, fromField: field },
      ...{ toSystem: scope, toSchema: SCHEMA, toEntity: to.name, toField: field },
    });
    const rows = [rowOf(''), rowOf('id')];
    const shelf = this.scratch.shelfOf('flow', blindata.flows, { scope });
    await this.scratch.make([shelf], async () => expectComplete(await blindata.uploadFlows(rows)));

    for (const filter of [{ scope }, { fromEntity: from.uuid }, { toEntity: to.uuid }]) {
      const stored = await objectsOn({ ...shelf, filter });
      for (const { name, fromField } of rows) {
        const flow = stored.find((one) => one.name === name);
        expectSame('flow', { scope, description: TEXT }, flow);
        const wanted = [from, to, ...(fromField ? [from, to].map((end) => fieldNamed(end, fromField)) : [])];
        expectSame('flow', { ends: uuidsOf(wanted) }, { ends: uuidsOf(flow ? endsOfFlow(flow) : []) });
      }
    }
    for (const flow of await objectsOn(shelf)) await blindata.flows.replace({ ...flow, description: EDITED });
    expectSame('flow', { description: EDITED }, (await objectsOn(shelf))[0]);
  }

  async buckets(): Promise<void> {
    const { name, blindata } = this;
    const bucket = await this.scratch.tripOf(
      'query bucket',
      blindata.buckets,
      { name },
      { name, dataFlowStrategy: 'NONE' },
    );
    this.uuids.bucket = bucket.uuid;
  }

  async statements(): Promise<void> {
    const { name, blindata } = this;
    const { bucket } = this.uuids;
    await this.scratch.tripOf(
      'statement',
      blindata.statements,
      { bucket, name },
      { name, queryText: SQL },
      { bucket: { uuid: bucket } },
    );
  }

  async checks(): Promise<void> {
    const { name, blindata } = this;
    const entity = this.table('target');
    const physicalEntity = { system: { name }, schema: SCHEMA, name: entity.name };
    const traits = { name, code: name, ...ASSERTION, successThreshold: 100, warningThreshold: 100 };
    const targets = { physicalEntities: [physicalEntity], physicalFields: [{ name: 'id', physicalEntity }] };
    const suites = this.scratch.shelfOf('suite', blindata.suites, { search: name });
    const checks = this.scratch.shelfOf('check', blindata.checks, { code: name });
    await this.scratch.make([suites, checks], async () =>
      expectComplete(
        await blindata.importCheck({ code: name, name }, { ...traits, ...targets, enabled: true }),
      ),
    );

    expectSame('suite', { code: name }, (await objectsOn(suites))[0]);
    const [check] = await objectsOn(checks);
    expectSame('check', traits, check);
    const tiedTo = uuidsOf([...(check?.physicalEntities ?? []), ...(check?.physicalFields ?? [])]);
    expectSame('check', { targets: uuidsOf([entity, fieldNamed(entity, 'id')]) }, { targets: tiedTo });
    this.uuids.check = check?.uuid ?? '';
  }

  /** The second has the start time of the first, and must replace it: deliveries are repeated. */
  async results(): Promise<void> {
    const { name: code, blindata } = this;
    const { check } = this.uuids;
    const shelf = {
      label: `A result of the check ${code}`,
      collection: blindata.results,
      filter: { check },
      isOurs: ({ qualityCheck }: { uuid: string; qualityCheck: { uuid: string } }) =>
        qualityCheck.uuid === check,
    };
    await this.scratch.make([shelf], async () => {
      for (const metric of [1, 0])
        expectComplete(
          await blindata.uploadResults([{ code, metric, totalElements: 1, startedAt: STARTED_AT }]),
        );
    });
    const results = await objectsOn(shelf);
    expectSame(
      'result',
      { metric: 0, startedAt: STARTED_AT, copies: 1 },
      results[0] && { ...results[0], copies: results.length },
    );
  }

  private table(role: 'source' | 'target'): Entity {
    const entity = this.tables.get(role);
    if (!entity) throw new Error(`There is no ${role} entity`);
    return entity;
  }
}

function expectComplete({ complete, message }: UploadResult): void {
  if (!complete)
    throw new Error(`Blindata answered 200, but does not say that it took every row: ${message}`);
}

function fieldsOf({ physicalFields }: Pick<Entity, 'physicalFields'>): string[] {
  return sortBy(physicalFields ?? [], ({ name }) => name).map(
    ({ name, type, ordinalPosition }) => `${ordinalPosition} ${name} ${type}`,
  );
}

function fieldNamed({ physicalFields }: Entity, name: string): NonNullable<Entity['physicalFields']>[number] {
  return physicalFields?.find((field) => field.name === name) ?? { name };
}

function uuidsOf(objects: ({ uuid?: string } | null | undefined)[]): string[] {
  return objects.flatMap((object) => object?.uuid ?? []);
}
