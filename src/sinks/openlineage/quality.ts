import type { ExportedResult } from '../../engine/export/destination.js';
import { getOrAdd } from '../../model/collections.js';
import type { Check } from '../../model/statement.js';
import type { Facets } from './facets.js';

/** The facets for results of one dataset at one time. */
export function qualityFacets(results: readonly ExportedResult[]): Facets {
  const assertions = results
    .filter(({ check }) => !check.isMetric)
    .map(({ check, metric }) => {
      const { column, description } = check;
      return { ...kindOf(check), column, description, success: metric === 0 };
    });
  const measures = new Map<string | undefined, Record<string, number>>();
  for (const { check, metric } of results.filter(({ check }) => check.isMetric))
    getOrAdd(measures, check.column, (): Record<string, number> => ({}))[
      kindOf(check).assertion.replace(/^metric /, '')
    ] = metric;
  const ofColumns = [...measures].filter(
    (entry): entry is [string, Record<string, number>] => entry[0] !== undefined,
  );
  return {
    dataQualityAssertions: assertions.length > 0 ? { assertions } : undefined,
    dataQualityMetrics:
      measures.size > 0
        ? { ...measures.get(undefined), columnMetrics: Object.fromEntries(ofColumns) }
        : undefined,
  };
}

/** Takes apart a check's name, which is `kind on column` or `name (kind on column)`. */
function kindOf({ name, column }: Check): { assertion: string; name?: string } {
  const ending = column ? ` on ${column.toLowerCase()}` : '';
  const opening = name.endsWith(`${ending})`) ? name.lastIndexOf(' (', name.length - ending.length - 4) : -1;
  if (opening > 0)
    return { name: name.slice(0, opening), assertion: name.slice(opening + 2, -ending.length - 1) };
  return { assertion: name.endsWith(ending) ? name.slice(0, name.length - ending.length) : name };
}
