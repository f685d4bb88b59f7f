import type { Report } from '../../../../model/report.js';
import type { Knowledge } from '../knowledge.js';
import { pageOf, type Some } from '../paging.js';
import { NotFound, queryIn } from '../question.js';
import type { Run } from '../run-log.js';
import { matcherOf } from '../search.js';

export function runs({ runs }: Knowledge, asked: URLSearchParams): Some<Run> {
  const matches = matcherOf(queryIn(asked));
  return pageOf(
    runs
      .latest()
      .filter(({ id, definition, kind, status, codes }) => matches(id, definition, kind, status, ...codes)),
    asked,
  );
}

export async function report(known: Knowledge, asked: URLSearchParams): Promise<Report> {
  const report = await known.report(asked.get('key') ?? '');
  if (!report) throw new NotFound('There is no such report. Its topic may no longer hold it.');
  return report;
}
