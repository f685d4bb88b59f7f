import { z } from 'zod';
import { getOrAdd } from '../../../model/collections.js';
import type { GapCode } from '../../../model/gaps.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { airflowDependencies, jobDependencies } from './dependency-facets.js';
import type { Tally } from './tally.js';
import { cleanName, cleanText, type OnShortened } from '../../../sql/masking/texts.js';

/** Text that names something, such as a column, a type or an owner. */
export const text = z.string().transform(cleanName);
export const requiredText = z.string().trim().min(1).transform(cleanName);
/** Text that has yet to be masked and bounded. Producers say "nothing" with null and with empty text alike. */
export const rawText = z
  .string()
  .nullish()
  .transform((value) => (value?.trim() ? value : undefined));
export const optionalText = text.nullish().transform((value) => (value?.trim() ? value : undefined));
/** The length is checked first, because zod would collect an issue for each of millions of bad items. */
export function shortList<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(z.unknown()).max(10_000).pipe(z.array(item));
}
/** The entries are left for `Facets.each`, so that a bad one costs only itself. */
export const entries = z
  .array(z.unknown())
  .nullish()
  .transform((list) => list ?? []);
/** The entries are left for `Facets.named`. `z.record` would lose a column named `__proto__`. */
export const entriesByName = z
  .custom<JsonObject>(isObject, 'Invalid input: expected object')
  .nullish()
  .transform((object) => object ?? {});

/**
 * The facets that are read, so that `fingerprintOf` covers them and no others. Of a parent, only its job is read. What
 * `lifecycle`, `assertions` and `metrics` say can depend on the state of the run, and the last two are read only if the
 * rules for quality say so. A function picks the part of a facet that is read.
 */
export const FACETS_READ = {
  columnLineage: 'whole',
  datasetType: 'whole',
  documentation: 'whole',
  errorMessage: 'whole',
  extractionError: 'whole',
  jobType: 'whole',
  lineage: 'whole',
  ownership: 'whole',
  schema: 'whole',
  sourceCode: 'whole',
  sql: 'whole',
  symlinks: 'whole',
  tags: 'whole',
  tributary: 'whole',
  parent: 'job only',
  parentRun: 'job only',
  dataQuality: 'metrics',
  dataQualityAssertions: 'assertions',
  dataQualityMetrics: 'metrics',
  greatExpectations_assertions: 'assertions',
  lifecycleStateChange: 'lifecycle',
  test: 'assertions',
  airflow: airflowDependencies,
  jobDependencies,
} as const;
export type FacetName = keyof typeof FACETS_READ;

/** The shapes of facets are constants. As generated code, they are several times faster. */
const compiledShapes = new Map<z.ZodType, z.ZodType>();

/** The facets of one job, run or dataset. Whatever is malformed is skipped and becomes a gap. */
export class Facets {
  private readonly sent: JsonObject;

  constructor(
    sent: unknown,
    private readonly owner: string,
    readonly tally: Tally,
  ) {
    this.sent = isObject(sent) ? sent : {};
    if (sent !== this.sent && sent !== undefined && sent !== null)
      this.report('facets', 'expected an object');
  }

  /** `undefined` if the facet is absent or malformed, and `null` if it is `_deleted`. */
  read<T>(name: FacetName, shape: z.ZodType<T>): T | null | undefined {
    const facet = this.sent[name];
    if (facet === undefined || facet === null) return undefined;
    if (!isObject(facet)) return this.one(name, facet, shape);
    const part = FACETS_READ[name];
    return facet._deleted === true
      ? null
      : this.one(name, typeof part === 'function' ? part(facet) : facet, shape);
  }

  one<T>(where: string, value: unknown, shape: z.ZodType<T>): T | undefined {
    const { data, error } = getOrAdd(compiledShapes, shape, () => z.compile(shape)).safeParse(
      value,
    ) as z.ZodSafeParseResult<T>;
    const issue = error?.issues[0];
    if (issue) this.report([where, ...issue.path].join('.'), issue.message);
    return data;
  }

  each<T>(where: string, list: readonly unknown[], shape: z.ZodType<T>): T[] {
    this.tally.count('entries in its lists', list.length);
    return list.flatMap((entry, index) => this.one(`${where}[${index}]`, entry, shape) ?? []);
  }

  /** The entries of an object whose keys are the names of columns. */
  named(byName: JsonObject): [column: string, sent: unknown][] {
    const names = Object.keys(byName);
    this.tally.count('entries in its lists', names.length);
    return names.filter((name) => name.trim()).map((name) => [cleanName(name.trim()), byName[name]]);
  }

  /** Masks and bounds a description or the like. */
  freeText(where: string, sent: string | undefined): string | undefined {
    return sent && cleanText(sent, this.onShortened(where));
  }

  onShortened(where: string): OnShortened {
    return (problem) => this.report(where, problem, 'TEXT_SHORTENED');
  }

  report(where: string, problem: string, code: GapCode = 'INVALID_FACET'): void {
    this.tally.report(code, this.owner, `${where}: ${problem}`);
  }
}
