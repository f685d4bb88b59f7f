import type { Problem } from '../../../../engine/problem.js';
import { byName, isCurrent, namedOf } from '../../../../model/graph/graph.js';
import type { Named } from '../../../../model/graph/summary.js';
import { standingGaps } from '../advice.js';
import type { Finding } from '../gap-log.js';
import type { Activity, DefinitionFacts, Knowledge } from '../knowledge.js';
import { firstOf, PAGE_SIZE, type Some } from '../paging.js';
import type { Run, Write } from '../run-log.js';

const FAILING_JOBS_SHOWN = 10;

export function state({ live }: Knowledge): { share: number; trouble?: string } {
  return live?.reading() ?? { share: 1 };
}

export interface Overview {
  tables: number;
  jobs: number;
  edges: number;
  failing: Some<Named>;
  letters?: { count: number; hasOlder: boolean };
  definitions: (DefinitionFacts & { lastRun?: Run })[];
  writes: Write[];
  gaps: Some<Finding>;
}

export function overview(known: Knowledge): Overview {
  const { graph, runs, definitions, live } = known;
  const counts = { tables: 0, jobs: 0, edges: 0 };
  for (const { type, isRemoved, states } of graph.nodes.values()) {
    if (!isRemoved) counts[type === 'job' ? 'jobs' : 'tables'] += 1;
    counts.edges += states.filter(isCurrent).length;
  }
  const failing = [...graph.nodes.values()].filter(({ isFailing }) => isFailing);
  return {
    ...counts,
    failing: firstOf(failing.sort(byName).map(namedOf), FAILING_JOBS_SHOWN),
    letters: live && { count: live.letters.latest().length, hasOlder: live.hasOlderLetters() },
    definitions: definitions.map((one) => ({ ...one, lastRun: runs.lastOf(one.name) })),
    writes: [...runs.lastWrites.values()],
    gaps: firstOf(standingGaps(known), 5),
  };
}

export async function activity({ live }: Knowledge): Promise<Activity> {
  return live?.activity() ?? { stages: [], openRuns: [] };
}

export async function problems({ live }: Knowledge): Promise<Some<Problem>> {
  return firstOf((await live?.problems()) ?? [], PAGE_SIZE);
}
