import { getOrAdd } from '../../../model/collections.js';
import type { EventTime } from '../../../model/time.js';
import type { Compilation } from '../analysis/reading.js';
import { nameOf } from './action.js';
import type { History, Run } from './history.js';

/** What became of one action in one run. */
export interface Outcome {
  target: string;
  state: string;
  at: EventTime;
  failureReason: string;
}

/** The runs of a repository, as one of its environments sees them. */
export class EnvironmentRuns {
  private readonly outcomes = new Map<string, Promise<Outcome[]>>();

  constructor(
    readonly compilation: Compilation,
    readonly history: History,
    private readonly releaseConfig: string | undefined,
  ) {}

  has(run: Run): Promise<boolean> {
    return this.history.isRunOf(run, this.releaseConfig);
  }

  outcomesOf(run: Run): Promise<Outcome[]> {
    return getOrAdd(this.outcomes, run.name, async () =>
      (await this.history.actionsOf(run)).flatMap(
        ({ target, state = 'PENDING', failureReason = '', invocationTiming: timing }) => {
          if (!target) return [];
          const at = timing?.startTime ?? timing?.endTime ?? run.start;
          return [{ target: nameOf(target, this.compilation.defaultProject), state, at, failureReason }];
        },
      ),
    );
  }
}
