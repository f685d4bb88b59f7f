import type { Removal } from '../../../../model/removal.js';
import type { Report } from '../../../../model/report.js';
import { mendingIn } from '../advice.js';
import type { Knowledge } from '../knowledge.js';
import { lettersIn } from '../mentions.js';
import { pageOf, type Some } from '../paging.js';
import { PastedName } from '../pasted-name.js';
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

/** A report with the lengths of its long lists. `removals` and `letters` give their pages. */
export interface ReportPage extends Omit<Report, 'gaps' | 'removals' | 'heldRemovals'> {
  gaps: (Report['gaps'][number] & { mended?: string })[];
  counts: Record<'removed' | 'held' | 'letters', number>;
}

export async function report(known: Knowledge, asked: URLSearchParams): Promise<ReportPage> {
  const { gaps, removals, heldRemovals, ...rest } = await reportIn(known, asked);
  const mendingOf = mendingIn(known);
  const letters = known.runs.lettersOf(
    asked.get('key') ?? '',
    lettersIn(known, () => true),
  );
  return {
    ...rest,
    omissions: undefined,
    gaps: gaps.map((gap) => {
      const logged = known.runs.gaps.find(rest.definition, gap);
      return { ...gap, mended: logged && mendingOf(logged) };
    }),
    counts: { removed: removals.length, held: heldRemovals.length, letters: letters.length },
  };
}

/** The removals that a run made, or with `list=held` those that it held back. */
export async function removals(known: Knowledge, asked: URLSearchParams): Promise<Some<Removal>> {
  const found = await reportIn(known, asked);
  const all = asked.get('list') === 'held' ? found.heldRemovals : found.removals;
  const query = queryIn(asked);
  const { occursIn } = new PastedName(query);
  const matches = ({ ref, reason, entity }: Removal): boolean =>
    occursIn(ref.name, ref.namespace, ref.type, reason, entity?.system.name ?? '');
  return pageOf(query ? all.filter(matches) : all, asked);
}

async function reportIn(known: Knowledge, asked: URLSearchParams): Promise<Report> {
  const found = await known.report(asked.get('key') ?? '');
  if (!found) throw new NotFound('There is no such report. Its topic may no longer hold it.');
  return found;
}
