import { z } from 'zod';
import { distinctBy, groupBy } from '../../../model/collections.js';
import { unquotedColumn } from '../../../model/names/column-name.js';
import { type Ref, refKey } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import type { Check } from '../../../model/statement.js';
import { optionalColumnName } from './columns.js';
import type { Listed } from './datasets.js';
import { dbtJobType } from './dbt.js';
import type { JobEvent } from './event.js';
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

export interface Result {
  check: Check;
  metric: number;
}

interface Outcome {
  check: Omit<Check, 'dataset'>;
  metric: number;
}

/** These only add detail, so one that is malformed does not cost the result. */
const detail = z
  .union([z.string(), z.number().transform(String)])
  .optional()
  .catch(undefined);
const details = {
  description: rawText,
  severity: optionalText.transform((severity) => severity?.toLowerCase()).catch(undefined),
  expected: detail,
  actual: detail,
};
const Assertions = z.object({ assertions: entries });
const assertion = { success: z.boolean(), column: optionalColumnName, name: optionalText, ...details };
const Assertion = z.object({ assertion: requiredText, ...assertion });
type Assertion = z.infer<typeof Assertion>;
const Expectation = z
  .object({ expectationType: requiredText, ...assertion })
  .transform(({ expectationType, ...rest }) => ({ assertion: expectationType, ...rest }));

const Tests = z.object({ tests: entries });
const Test = z.object({
  name: requiredText,
  status: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['pass', 'fail', 'warn', 'error', 'skip', 'skipped'])),
  ...details,
});
/** dbt's id of a test is `test.project.name`, but its assertion has only the name. */
const DBT_TEST_ID = /^test\.[^.]+\./;
/** A larger count may overflow in Blindata, and a failure must not be lost to that. */
const MAX_FAILING_ROWS = 2 ** 31 - 1;

/** Blindata stores whole numbers, so sums, extremes and quantiles are left out. */
const count = z.number().min(0).max(Number.MAX_SAFE_INTEGER).transform(Math.round).nullish();
const Metrics = z.object({ rowCount: count, bytes: count, fileCount: count, columnMetrics: entriesByName });
const ColumnMetrics = z.object({ nullCount: count, distinctCount: count, count });

/** The results that the facets of a DatasetEvent state. */
export function datasetResults(dataset: Listed, rules: QualityRules): Result[] {
  return rules.enabled ? onePerCheck(resultsIn(dataset, rules, false)) : [];
}

/** The results that a job's event states, in the facets of its datasets and in the `test` facet of its run. */
export function jobResults(
  event: JobEvent,
  runFacets: Facets,
  { inputs, outputs }: Record<'inputs' | 'outputs', Listed[]>,
  rules: QualityRules,
): Result[] {
  const isDbt = dbtJobType(event) !== undefined;
  // dbt aborts a test that it skips, and reports its assertion as failed although it never ran.
  const isSkipped = isDbt && event.run?.state === 'ABORT';
  if (!rules.enabled || event.run?.state === 'START' || isSkipped) return [];

  const ofDatasets = [...inputs, ...outputs].flatMap((dataset) => resultsIn(dataset, rules, isDbt));
  const byName = groupBy(ofDatasets, ({ check }) => check.name.replace(/ \(.*\)$/s, ''));
  const tested = testedBy(event, inputs, isDbt);
  const ofTests = testsIn(runFacets, isDbt).flatMap((test) => {
    // A test that is an assertion too stays one check. Only the test may have the description.
    const asserted = byName.get(test.check.name);
    for (const { check } of asserted ?? []) check.description ??= test.check.description;
    if (asserted) return [];
    runFacets.tally.count('jobs, datasets and checks', tested.length);
    return tested.map((dataset) => resultFor(dataset, test));
  });
  return onePerCheck([...ofDatasets, ...ofTests]);
}

/** The `test` facet names no dataset. Where the event does not show which one was tested, the check is the job's. */
function testedBy({ job, outputs }: JobEvent, inputs: Listed[], isDbt: boolean): Ref[] {
  const read = distinctBy(
    inputs.map(({ mention }) => mention.name.ref),
    refKey,
  );
  const writes = Array.isArray(outputs) && outputs.length > 0;
  // dbt itself puts the assertion of a singular test on each table that the test reads.
  return !writes && (read.length === 1 || (isDbt && read.length > 0)) ? read : [job];
}

/** Producers state a check in several places. If any of them failed, it failed. */
function onePerCheck(results: Result[]): Result[] {
  return Array.from(groupBy(results, ({ check }) => refKey(checkRef(check))).values(), (copies) =>
    copies.reduce((worst, copy) => (copy.metric > worst.metric ? copy : worst)),
  );
}

function resultsIn({ mention, facets, runFacets }: Listed, rules: QualityRules, isDbt: boolean): Result[] {
  const outcomes = [facets, ...runFacets].flatMap((some) => [
    ...assertionsIn(some, isDbt),
    ...(rules.metricsEnabled ? metricsIn(some) : []),
  ]);
  facets.tally.count('jobs, datasets and checks', outcomes.length);
  for (const { check } of outcomes) if (check.column) mention.columns.add(check.column);
  return outcomes.map((outcome) => resultFor(mention.name.ref, outcome));
}

function resultFor(dataset: Ref, { check, metric }: Outcome): Result {
  return { check: { dataset, ...check }, metric };
}

function assertionsIn(facets: Facets, isDbt: boolean): Outcome[] {
  const read = (name: FacetName, shape: z.ZodType<Assertion>): Assertion[] =>
    facets.each(`${name}.assertions`, facets.read(name, Assertions)?.assertions ?? [], shape);
  return [
    ...read('dataQualityAssertions', Assertion),
    ...read('greatExpectations_assertions', Expectation),
  ].map((one) => outcomeOf(one, facets, isDbt));
}

function testsIn(runFacets: Facets, isDbt: boolean): Outcome[] {
  return runFacets
    .each('test.tests', runFacets.read('test', Tests)?.tests ?? [], Test)
    .filter(({ status }) => !status.startsWith('skip'))
    .map(({ name, status, ...rest }) => {
      const assertion = isDbt ? name.replace(DBT_TEST_ID, '') : name;
      const unnamed = { assertion, name: undefined, column: undefined };
      return outcomeOf({ ...rest, ...unnamed, success: status === 'pass' }, runFacets, isDbt);
    });
}

function outcomeOf(sent: Assertion, facets: Facets, isDbt: boolean): Outcome {
  const { assertion: kind, name, column, description, severity, success } = sent;
  const what = onColumn(kind, column);
  return {
    check: {
      column,
      name: name && name !== kind ? `${name} (${what})` : what,
      description: facets.freeText(what, description),
      severity,
    },
    metric: success ? 0 : Math.min(Math.max(failingRows(sent, isDbt), 1), MAX_FAILING_ROWS),
  };
}

/** `actual` can be any measure. It counts failing rows if dbt sent it, or if the test expects none. */
function failingRows({ expected, actual = '' }: Assertion, isDbt: boolean): number {
  return (isDbt || expected === '0') && /^\d+$/.test(actual) ? Number(actual) : 0;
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
        measured(facets.one(`columnMetrics.${column}`, sent, ColumnMetrics), unquotedColumn(column)),
      ),
  ];
}

/** In lower case, so that two spellings of a column are one check. */
function onColumn(what: string, column: string | undefined): string {
  return column ? `${what} on ${column.toLowerCase()}` : what;
}
