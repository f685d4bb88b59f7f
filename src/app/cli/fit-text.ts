import { groupBy } from '../../model/collections.js';
import type { Fit } from '../../sinks/blindata/fit.js';
import { atMost, table } from './output.js';
import { paragraphs } from './report-text.js';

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
