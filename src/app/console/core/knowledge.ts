import type { ShownLetter } from '../../../engine/dead-letters/letters.js';
import type { OpenRun, StageStatus } from '../../../engine/monitor/problems.js';
import type { Problem } from '../../../engine/problem.js';
import type { Gap } from '../../../model/gaps.js';
import type { AnswerContext, Place } from '../../../model/graph/answer.js';
import { LineageGraph } from '../../../model/graph/graph.js';
import type { Detail, LastActivity, Summary } from '../../../model/graph/summary.js';
import type { Reached } from '../../../model/graph/walk.js';
import type { OmissionRule } from '../../../model/omission.js';
import type { HistoryAnswer } from '../../../model/history/answer.js';
import type { Report } from '../../../model/report.js';
import type { Rejections } from '../../preview/rejections.js';
import { hasRunSince, MENDED_BY_JOB_RUN } from './gap-log.js';
import { EVENT_CODES } from './later-runs.js';
import { RunLog } from './run-log.js';
import { RecentSearches, type WalkPages } from './walk-pages.js';

/** A definition, with the rules by which it leaves things out. */
export interface DefinitionFacts {
  name: string;
  isCrawler: boolean;
  isDryRun: boolean;
  allowedJobNamespaces: string[];
  rules: OmissionRule[];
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
  /** Where the record came from. */
  position: string;
  /** Its place in the topic of dead letters, which is its address in the console. */
  offset: number;
  writtenAt: number;
  /** The id of the batch that the record was part of. */
  batch?: string;
}

export interface PendingLetter {
  letter: Letter;
  /** What a search looks through. */
  text: string;
  /** The record has more names than `text` holds. */
  isPartial: boolean;
}

export interface OpenedLetter extends Letter {
  /** The first `bytesShown` bytes of the record, masked. */
  content: string;
  bytesShown: number;
}

export interface Letters {
  /** Newest first. */
  latest(): PendingLetter[];
  outcomeOf(offset: number): 'retried' | 'dismissed' | undefined;
  /** Makes a test of whether a gap had dead letters, and all of them have been sent again or dismissed. */
  settlement(): (gap: Gap) => boolean;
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
  history(id: string): Promise<HistoryAnswer>;
  answerContext(): Promise<AnswerContext>;
  searches: RecentSearches<WalkPages<Reached>>;
  /** What a preview has instead of dead letters. */
  rejections?: Snapshot['rejections'];
  /** The state of the running pipeline. Absent in a preview's file. */
  live?: {
    activity(): Promise<Activity>;
    problems(): Promise<Problem[]>;
    letters: Letters;
    openLetter(offset: number): Promise<OpenedLetter | undefined>;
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
  histories: Record<string, HistoryAnswer>;
  places: Record<string, Place>;
  rejections: Pick<Rejections, 'items' | 'isPartial'>;
}

export function knowledgeOf(snapshot: Snapshot): Knowledge {
  const { summaries, reports, definitions, whereabouts, lastActivities, histories, places } = snapshot;
  const [graph, runs] = [new LineageGraph(), new RunLog()];
  for (const summary of summaries) graph.put(summary);
  reports.forEach((report, index) => runs.add(String(index), report));
  for (const logged of runs.gaps.open(EVENT_CODES))
    if (hasRunSince(logged, lastActivities[logged.origin?.job ?? '']?.lastRun))
      logged.mended = MENDED_BY_JOB_RUN;
  return {
    graph,
    runs,
    definitions,
    rejections: snapshot.rejections,
    report: (key) => Promise.resolve(reports.find((_, index) => String(index) === key)),
    whereabouts: (id) => Promise.resolve(whereabouts[id] ?? []),
    lastActivity: (id) => Promise.resolve(lastActivities[id] ?? {}),
    history: (id) => Promise.resolve(histories[id] ?? { changes: [], forgotten: [], limits: [] }),
    answerContext: () =>
      Promise.resolve({
        graph,
        placeOf: ({ id, name }) => places[id] ?? { system: '', schema: '', name },
        lastRuns: (ids) => Promise.resolve(new Map(ids.map((id) => [id, lastActivities[id]?.lastRun]))),
      }),
    searches: new RecentSearches(),
  };
}
