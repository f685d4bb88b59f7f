import type { ShownLetter } from '../../../engine/dead-letters/letters.js';
import type { OpenRun, StageStatus } from '../../../engine/monitor/problems.js';
import type { Problem } from '../../../engine/problem.js';
import type { Gap } from '../../../model/gaps.js';
import type { AnswerContext, Place } from '../../../model/graph/answer.js';
import { LineageGraph } from '../../../model/graph/graph.js';
import type { Detail, LastActivity, Summary } from '../../../model/graph/summary.js';
import type { Reached } from '../../../model/graph/walk.js';
import type { Report } from '../../../model/report.js';
import { RunLog } from './run-log.js';
import { RecentSearches, type WalkPages } from './walk-pages.js';

/** A definition, with the rules by which it leaves things out. */
export interface DefinitionFacts {
  name: string;
  isCrawler: boolean;
  isDryRun: boolean;
  ignores: { key: 'ignoredNamespaces' | 'ignoredDatasets' | 'ignoredJobs'; pattern: string }[];
}

/** Where one definition puts a subject in Blindata, or why it does not. */
export interface Whereabouts {
  definition: string;
  outcome: 'written' | 'planned' | 'unconfirmed' | 'missing' | 'refused' | 'gone' | 'removed' | 'elsewhere';
  explanation: string;
  place?: { system?: string; schema: string; name: string };
  gap?: Gap & { remedy: string };
}

export interface Letter extends ShownLetter {
  position: string;
}

export interface Activity {
  stages: StageStatus[];
  openRuns: OpenRun[];
}

/** The data behind the answers. It comes from the topics of a deployment, or from the snapshot in a preview's file. */
export interface Knowledge {
  graph: LineageGraph;
  runs: RunLog;
  definitions: DefinitionFacts[];
  report(key: string): Promise<Report | undefined>;
  whereabouts(id: string, detail: Detail): Promise<Whereabouts[]>;
  lastActivity(id: string): Promise<LastActivity>;
  answerContext(): Promise<AnswerContext>;
  searches: RecentSearches<WalkPages<Reached>>;
  /** The state of the running pipeline. Absent in a preview's file. */
  live?: {
    activity(): Promise<Activity>;
    problems(): Promise<Problem[]>;
    /** The dead letters, newest first, each with the text that a search looks through. */
    letters(): { letter: Letter; text: string }[];
    /** Whether older dead letters have been left out. */
    hasOlderLetters(): boolean;
    /** How much of the topics has been read, from 0 to 1, and what keeps them from being read. */
    reading(): { share: number; trouble?: string };
  };
}

/** All that a preview's file holds. */
export interface Snapshot {
  summaries: Summary[];
  reports: Report[];
  definitions: DefinitionFacts[];
  whereabouts: Record<string, Whereabouts[]>;
  lastActivities: Record<string, LastActivity>;
  places: Record<string, Place>;
}

export function knowledgeOf(snapshot: Snapshot): Knowledge {
  const { summaries, reports, definitions, whereabouts, lastActivities, places } = snapshot;
  const [graph, runs] = [new LineageGraph(), new RunLog()];
  for (const summary of summaries) graph.put(summary);
  reports.forEach((report, index) => runs.add(String(index), report));
  return {
    graph,
    runs,
    definitions,
    report: (key) => Promise.resolve(reports.find((_, index) => String(index) === key)),
    whereabouts: (id) => Promise.resolve(whereabouts[id] ?? []),
    lastActivity: (id) => Promise.resolve(lastActivities[id] ?? {}),
    answerContext: () =>
      Promise.resolve({
        graph,
        placeOf: ({ id, name }) => places[id] ?? { system: '', schema: '', name },
        lastRuns: (ids) => Promise.resolve(new Map(ids.map((id) => [id, lastActivities[id]?.lastRun]))),
      }),
    searches: new RecentSearches(),
  };
}
