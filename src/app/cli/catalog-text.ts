import { distinct, groupBy } from '../../model/collections.js';
import type { Fit } from '../../sinks/blindata/fit.js';
import type { Catalog, FlowEnd } from '../../sinks/blindata/read-catalog.js';
import { INHERITED_TAG, PROPERTY_PREFIX } from '../../sinks/blindata/tenant/stamps.js';
import { atMost, counted, table } from './output.js';
import { paragraphs } from './report-text.js';

const SYSTEMS_SHOWN = 20;
const ENTITIES_SHOWN = 15;
const SCOPES_SHOWN = 20;
const TABLE_FLOWS_SHOWN = 30;
/** In one scope, the column flows into this many tables are shown. */
const TARGETS_SHOWN = 15;
const COLUMN_FLOWS_SHOWN = 8;

/** A short tour of a catalog: what each System holds, then the lineage of each job. */
export function catalogLines({ entities, flows, checks }: Catalog): string[] {
  if (entities.length === 0) return ['The catalog is empty.'];
  const systems = [...groupBy(entities, ({ system }) => system)].map(([system, inside]) => {
    const rows = inside.map((entity) => [
      entity.role === 'JOB' ? `${entity.name} (${entity.schema})` : labelOf(entity),
      entity.tableType ?? '',
      entity.gone ? 'gone' : columnsText(entity),
    ]);
    return [system, ...atMost(ENTITIES_SHOWN, table(rows), '  ')];
  });

  const labels = new Map(entities.map((entity) => [keyOf(entity), labelOf(entity)]));
  const nameOf = (end: FlowEnd): string => labels.get(keyOf(end)) ?? end.name;
  const scopes = [...groupBy(flows, ({ scope }) => scope)].map(([scope, inside]) => {
    const intoEach = (ofLevel: Catalog['flows'], label: (end: FlowEnd) => string): string[] =>
      [...groupBy(ofLevel, ({ to }) => label(to))]
        .map(([to, alike]) => `${distinct(alike.map(({ from }) => label(from))).join(', ')} → ${to}`)
        // What flows into a job reads best before what flows out of it.
        .sort((a, b) => Number(a.startsWith('[')) - Number(b.startsWith('[')));
    const tables = intoEach(
      inside.filter(({ from }) => !from.field),
      nameOf,
    );
    const targets = groupBy(
      inside.filter(({ from }) => from.field),
      ({ to }) => keyOf(to),
    );
    const columns = Array.from(targets.values(), (ofTable) =>
      atMost(
        COLUMN_FLOWS_SHOWN,
        intoEach(ofTable, (end) => `${nameOf(end)}:${end.field}`),
        '  ',
      ),
    );
    return [scope, ...atMost(TABLE_FLOWS_SHOWN, tables, '  '), ...firstOf(columns, TARGETS_SHOWN, 'table')];
  });
  const suites = [...groupBy(checks, ({ target }) => (target ? nameOf(target) : '(no table)'))].map(
    ([name, inside]) => {
      const rows = inside.map((check) => {
        if (check.gone) return [check.name, 'gone', counted(check.results.length, 'result')];
        const last = check.results.at(-1);
        return [
          check.name,
          ...(last
            ? [
                check.kind === 'METRIC' ? String(last.metric) : last.passed ? 'passed' : 'FAILED',
                counted(check.results.length, 'result'),
              ]
            : ['no result yet']),
        ];
      });
      return [name, ...atMost(ENTITIES_SHOWN, table(rows), '  ')];
    },
  );
  const inherited = entities.flatMap((entity) => {
    const rows = entity.fields.flatMap(({ name, properties, gone }) => {
      const tags = properties?.[PROPERTY_PREFIX + INHERITED_TAG];
      return tags && !gone && !entity.gone ? [[name, tags]] : [];
    });
    return rows.length > 0 ? [[labelOf(entity), ...atMost(COLUMN_FLOWS_SHOWN, table(rows), '  ')]] : [];
  });
  return paragraphs([
    section('Catalog', systems, SYSTEMS_SHOWN, 'System'),
    section('Lineage', scopes, SCOPES_SHOWN, 'scope'),
    section('Inherited tags', inherited, TARGETS_SHOWN, 'table'),
    section('Quality', suites, SCOPES_SHOWN, 'table'),
  ]);
}

function columnsText({ fields }: Catalog['entities'][number]): string {
  const gone = fields.filter((field) => field.gone).length;
  const live = fields.length > 0 ? counted(fields.length - gone, 'column') : '';
  return gone > 0 ? `${live}, ${gone} gone` : live;
}

function section(title: string, blocks: string[][], shown: number, noun: string): string[] {
  return blocks.length > 0 ? [title, ...firstOf(blocks, shown, noun)] : [];
}

function firstOf(blocks: string[][], shown: number, noun: string): string[] {
  const rest =
    blocks.length > shown ? [`… and ${counted(blocks.length - shown, `more ${noun}`)} (see --json)`] : [];
  return [...blocks.slice(0, shown).flat(), ...rest].map((line) => `  ${line}`);
}

function labelOf({ role, tableType, schema, name }: Catalog['entities'][number]): string {
  if (role === 'JOB') return `[${name}]`;
  return tableType === 'FILE' || schema.includes('/')
    ? `${schema.replace(/\/$/, '')}/${name}`
    : `${schema}.${name}`;
}

function keyOf({ system, schema, name }: FlowEnd): string {
  return JSON.stringify([system, schema, name]);
}

const TABLES_SHOWN = 10;

export function fitLines(connection: string, { systems, tables, suggestedMappings }: Fit): string[] {
  const rowOf = ({ namespace, name, entity }: Fit['tables'][number]): string[] => [
    `${namespace} ${name}`,
    entity ? `→ ${entity.system} / ${entity.schema} / ${entity.name}` : '',
  ];
  const suggestions = suggestedMappings.map(
    ({ mapping, found, of }) => `  ${JSON.stringify(mapping)}  (has ${found} of ${of} tables by name)`,
  );
  return paragraphs([
    [
      `Systems in ${connection}`,
      ...table(systems.map(({ name, outcome }) => [name, outcome])).map((line) => `  ${line}`),
    ],
    ...[...groupBy(tables, ({ outcome }) => outcome)].map(([outcome, alike]) => [
      `Tables ${outcome} × ${alike.length}`,
      ...atMost(TABLES_SHOWN, table(alike.map(rowOf)), '  '),
    ]),
    suggestions.length > 0
      ? ['Suggested for namespaceMappings (map only one database to a System)', ...suggestions]
      : [],
  ]);
}
