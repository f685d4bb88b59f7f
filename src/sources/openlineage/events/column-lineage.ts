import { z } from 'zod';
import { distinct } from '../../../model/collections.js';
import type { ColumnEdge } from '../../../model/statement.js';
import type { Datasets, Listed } from './datasets.js';
import { entries, entriesByName, rawText, requiredText, shortList } from './facets.js';
import type { LineageBuilder } from './lineage.js';
import { cleanText } from '../../../model/texts.js';

/** Old producers put free text here. A transformation's `description` is never read, as it quotes the query. */
const label = rawText.transform((sent) => sent && cleanText(sent));

export const Transformations = shortList(
  z.object({ type: label, subtype: label, masking: z.boolean().nullish() }),
)
  .nullish()
  .transform((list) => list ?? []);

const ColumnLineage = z.object({ fields: entriesByName, dataset: entries });
const OutputField = z.object({ inputFields: entries, transformationType: label });
const InputField = z.object({
  namespace: z.unknown().optional(),
  name: z.unknown().optional(),
  field: requiredText,
  transformations: Transformations,
});

/** Reads both forms of an output's `columnLineage` facet. */
export function readColumnLineage(
  { mention, facets }: Listed,
  datasets: Datasets,
  lineage: LineageBuilder,
): void {
  const facet = facets.read('columnLineage', ColumnLineage);
  if (facet === null) lineage.withdrawsSources(mention);
  if (!facet) return;

  const addAll = (where: string, inputFields: unknown[], to?: string, oldType?: string): void => {
    for (const input of facets.each(where, inputFields, InputField)) {
      const source = datasets.refer(where, input);
      const isOldForm = input.transformations.length === 0 && oldType;
      const transformations = isOldForm ? [{ type: 'DIRECT', subtype: oldType }] : input.transformations;
      if (source) lineage.feeds(source, mention, columnEdge(input.field, to, transformations));
    }
  };
  for (const [column, sent] of facets.named(facet.fields)) {
    const where = `columnLineage.fields.${column}`;
    const output = facets.one(where, sent, OutputField);
    if (!output) continue;
    mention.columns.add(column);
    addAll(`${where}.inputFields`, output.inputFields, column, output.transformationType);
  }
  addAll('columnLineage.dataset', facet.dataset);
}

/** An edge is indirect if it bears on the whole output, or if each of its transformations says so. */
export function columnEdge(
  from: string,
  to: string | undefined,
  transformations: { type?: string; subtype?: string; masking?: boolean | null }[],
): ColumnEdge {
  const labels = transformations.map(({ type, subtype, masking }) =>
    [type, subtype, masking && 'MASKED'].filter(Boolean).join(' ').toUpperCase(),
  );
  const isIndirect =
    to === undefined || (labels.length > 0 && labels.every((label) => label.startsWith('INDIRECT')));
  const stated = distinct(labels.filter(Boolean));
  return {
    from,
    to,
    indirect: isIndirect || undefined,
    transformations: stated.length > 0 ? stated : undefined,
  };
}
