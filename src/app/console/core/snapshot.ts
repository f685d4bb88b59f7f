import { Atlas } from './atlas.js';
import type { Knowledge, Snapshot } from './knowledge.js';
import { RunLog } from './run-log.js';

export function knowledgeOf({ summaries, reports, definitions, whereabouts }: Snapshot): Knowledge {
  const [atlas, runs] = [new Atlas(), new RunLog()];
  for (const summary of summaries) atlas.put(summary);
  reports.forEach((report, index) => runs.add(String(index), report));
  return {
    atlas,
    runs,
    definitions,
    report: (key) => Promise.resolve(reports.find((_, index) => String(index) === key)),
    whereabouts: (id) => Promise.resolve(whereabouts[id] ?? []),
  };
}
