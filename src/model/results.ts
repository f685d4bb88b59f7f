import { compareText, groupBy } from './collections.js';
import { digest } from './digest.js';
import { type Ref, subjectId } from './ref.js';
import { type Check, type ContentOf, ofKind, type Sighting, type Statement } from './statement.js';

export interface StatedResult {
  hash: string;
  content: ContentOf<'result'>;
  sighting: Sighting;
}

/** A check's name is unique within its dataset, and includes the name of its column. */
export function checkRef({ dataset, name, assertion }: Check): Ref {
  if (assertion) return { type: 'check', namespace: assertion.suite, name: dataset.name };
  return { type: 'check', namespace: dataset.namespace, name: JSON.stringify([dataset.name, name]) };
}

/** The results of one check, grouped by run, newest run first. The first of each group is that run's result. */
export function resultsByRun(statements: readonly Statement[]): [StatedResult, ...StatedResult[]][] {
  const newestFirst = ofKind(statements, 'result')
    .flatMap(({ hash, content, seen }) => seen.map((sighting) => ({ hash, content, sighting })))
    .sort(
      (a, b) =>
        b.sighting.at - a.sighting.at ||
        compareText(a.sighting.run ?? '', b.sighting.run ?? '') ||
        compareText(a.hash, b.hash),
    );
  return [...groupBy(newestFirst, ({ sighting }) => sighting.run).values()];
}

export function codeOf(check: Check): string {
  return `${check.assertion ? 'dataform' : 'openlineage'}-${subjectId(checkRef(check))}`;
}

export function tablesOf({ dataset, assertion }: Check): Ref[] {
  return assertion?.tables ?? [dataset];
}

/** A check belongs to the suite of its table, and an assertion to the suite of its environment. */
export function suiteCodeOf({ dataset, assertion }: Check): string {
  return assertion ? `dataform-${digest(assertion.suite)}` : `openlineage-${subjectId(dataset)}`;
}
