import { z } from 'zod';
import { groupBy } from '../../../model/collections.js';
import { refKey } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import type { Check } from '../../../model/statement.js';
import type { Listed } from './datasets.js';
import {
  entries,
  entriesByName,
  type FacetName,
  type Facets,
  optionalText,
  rawText,
  requiredText,
} from './facets.js';

export interface QualityRules {
  enabled: boolean;
  metricsEnabled: boolean;
}

interface Outcome {
  check: Omit<Check, 'dataset'>;
  metric: number;
}

const Assertions = z.object({ assertions: entries });
const assertion = {
  success: z.boolean(),
  column: optionalText,
  name: optionalText,
  description: rawText,
};
const Assertion = z.object({ assertion: requiredText, ...assertion });
const Expectation = z
  .object({ expectationType: requiredText, ...assertion })
  .transform(({ expectationType, ...rest }) => ({ assertion: expectationType, ...rest }));

/** Blindata stores whole numbers, so sums, extremes and quantiles are left out. */
const count = z.number().min(0).max(Number.MAX_SAFE_INTEGER).transform(Math.round).nullish();
const Metrics = z.object({ rowCount: count, bytes: count, fileCount: count, columnMetrics: entriesByName });
const ColumnMetrics = z.object({ nullCount: count, distinctCount: count, count });

/** One result per check, though producers state it in several places. If any of them failed, it failed. */
export function readResults(
  datasets: readonly Listed[],
  rules: QualityRules,
): { check: Check; metric: number }[] {
  if (!rules.enabled) return [];
  const results = datasets.flatMap(({ mention, facets, runFacets }) => {
    const outcomes = [facets, ...runFacets].flatMap((some) => [
      ...assertionsIn(some),
      ...(rules.metricsEnabled ? metricsIn(some) : []),
    ]);
    facets.tally.count('jobs, datasets and checks', outcomes.length);
    for (const { check } of outcomes) if (check.column) mention.columns.add(check.column);
    return outcomes.map(({ check, metric }) => ({ check: { dataset: mention.name.ref, ...check }, metric }));
  });
  return Array.from(groupBy(results, ({ check }) => refKey(checkRef(check))).values(), (copies) =>
    copies.reduce((worst, copy) => (copy.metric > worst.metric ? copy : worst)),
  );
}

function assertionsIn(facets: Facets): Outcome[] {
  const read = (name: FacetName, shape: z.ZodType<z.infer<typeof Assertion>>): z.infer<typeof Assertion>[] =>
    facets.each(`${name}.assertions`, facets.read(name, Assertions)?.assertions ?? [], shape);
  return [
    ...read('dataQualityAssertions', Assertion),
    ...read('greatExpectations_assertions', Expectation),
  ].map(({ assertion: kind, name, column, description, success }) => {
    const what = onColumn(kind, column);
    return {
      check: {
        column,
        name: name && name !== kind ? `${name} (${what})` : what,
        description: facets.freeText(what, description),
      },
      metric: success ? 0 : 1,
    };
  });
}

function metricsIn(facets: Facets): Outcome[] {
  const { columnMetrics = {}, ...ofTable } =
    facets.read('dataQualityMetrics', Metrics) ?? facets.read('dataQuality', Metrics) ?? {};
  const measured = (counts: Record<string, number | null | undefined> = {}, column?: string): Outcome[] =>
    Object.entries(counts).flatMap(([name, metric]) =>
      typeof metric === 'number'
        ? { check: { column, name: onColumn(`metric ${name}`, column), isMetric: true }, metric }
        : [],
    );
  return [
    ...measured(ofTable),
    ...facets
      .named(columnMetrics)
      .flatMap(([column, sent]) =>
        measured(facets.one(`columnMetrics.${column}`, sent, ColumnMetrics), column),
      ),
  ];
}

/** In lower case, so that two spellings of a column are one check. */
function onColumn(what: string, column: string | undefined): string {
  return column ? `${what} on ${column.toLowerCase()}` : what;
}
