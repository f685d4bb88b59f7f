import type { OpenRun } from '../../engine/monitor/problems.js';
import type { LastRun } from '../../model/activity.js';
import { distinct } from '../../model/collections.js';
import { subjectId } from '../../model/ref.js';
import { hasRunSince, type LoggedGap, MENDED_BY_JOB_RUN } from './core/gap-log.js';
import type { Knowledge } from './core/knowledge.js';
import { EVENT_CODES } from './core/later-runs.js';

/** Looking at the catalog may take one part of the time in this many. */
const REST_PER_LOOK = 20;

/** Finds the gaps that later events have mended. No report says so, and so it looks at their subjects. */
export class GapWatcher {
  /** The gaps whose jobs had run again by `lookedAt`. The run that counts those events may yet report them again. */
  private candidates: LoggedGap[] = [];
  private lookedAt = 0;
  private restsUntil = 0;
  private isDue = false;

  constructor(
    private readonly lastRuns: (jobs: string[]) => Map<string, LastRun | undefined>,
    private readonly openRuns: () => Promise<OpenRun[]>,
  ) {}

  noteReport(): void {
    this.isDue = true;
  }

  /** `catchUp` reads the topics. It is called between asking which runs have ended and relying on their reports. */
  async step(known: Knowledge, catchUp: () => Promise<void>): Promise<void> {
    const open = this.candidates.length > 0 ? await this.openRuns() : [];
    await catchUp();
    const waiting = open.filter(({ startedAt }) => Date.parse(startedAt) <= this.lookedAt);
    this.candidates = this.candidates.filter((logged) => {
      if (waiting.some(({ definition }) => definition === logged.run?.definition)) return true;
      // A gap that was reported again has a new entry in the log, which this does not touch.
      logged.mended = MENDED_BY_JOB_RUN;
      return false;
    });
    if (!this.isDue || this.candidates.length > 0 || Date.now() < this.restsUntil) return;

    const startedAt = Date.now();
    // These are asked for together. In turn, each would wait for a Redis that is down, and no topic would be read meanwhile.
    await Promise.all(
      known.runs.gaps.open(['ENTITY_NOT_FOUND']).map((logged) => lookAtEntity(logged, known)),
    );
    this.candidates = this.lookAtJobs(known);
    this.isDue = false;
    this.lookedAt = Date.now();
    this.restsUntil = this.lookedAt + (this.lookedAt - startedAt) * REST_PER_LOOK;
  }

  private lookAtJobs({ runs }: Knowledge): LoggedGap[] {
    const ofJobs = runs.gaps.open(EVENT_CODES).filter(({ origin, run }) => origin && !run?.dryRun);
    const lastRuns = this.lastRuns(distinct(ofJobs.flatMap(({ origin }) => origin?.job ?? [])));
    return ofJobs.filter((logged) => hasRunSince(logged, lastRuns.get(logged.origin?.job ?? '')));
  }
}

async function lookAtEntity(logged: LoggedGap, known: Knowledge): Promise<void> {
  const { subject, source } = logged.finding;
  const [namespace = '', ...words] = subject.split(' ');
  const node = known.graph.nodes.get(subjectId({ type: 'dataset', namespace, name: words.join(' ') }));
  const detail = node && known.graph.detailOf(node);
  const whereabouts = detail ? await known.whereabouts(node.id, detail) : [];
  const outcome = whereabouts.find(({ definition }) => definition === source.name)?.outcome;
  if (outcome === 'written') logged.mended = 'The table is in Blindata now.';
  if (outcome === 'gone' || outcome === 'removed') logged.mended = 'The table has been removed.';
}
