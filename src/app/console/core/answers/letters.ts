import type { Knowledge, OpenedLetter } from '../knowledge.js';
import { lettersIn, type LinkedLetter, withRuns } from '../mentions.js';
import { pageOf, type Some } from '../paging.js';
import { PastedName } from '../pasted-name.js';
import { NotFound, queryIn } from '../question.js';
import type { Run } from '../run-log.js';

/** With the parameter `run`, only the dead letters of the run that has this key. */
export function letters(
  known: Knowledge,
  asked: URLSearchParams,
): Some<LinkedLetter> & { hasOlder: boolean } {
  const query = queryIn(asked);
  const run = asked.get('run');
  const matching = lettersIn(known, query ? new PastedName(query).occursIn : () => true);
  return {
    ...withRuns(known, pageOf(run === null ? matching : known.runs.lettersOf(run, matching), asked)),
    hasOlder: known.live?.hasOlderLetters() ?? false,
  };
}

export async function letter(
  { live, runs }: Knowledge,
  asked: URLSearchParams,
): Promise<OpenedLetter & { run?: Run; outcome?: 'retried' | 'dismissed' }> {
  const offset = asked.get('offset') ?? '';
  const opened = /^\d{1,15}$/.test(offset) ? await live?.openLetter(Number(offset)) : undefined;
  if (!opened) throw new NotFound('There is no such dead letter.');
  return { ...opened, run: runs.runOf(opened), outcome: live?.letters.outcomeOf(opened.offset) };
}
