import { Removal } from '../../model/removal.js';
import { Subject } from '../../model/subject.js';
import type { Task } from '../../runtime/waiting.js';
import type { CheckMove } from '../catalog/results-log.js';
import type { Definition } from '../definition.js';
import type { Deployment } from '../deployment.js';
import type { Delivery } from '../facts.js';
import { Outcomes } from '../outcomes.js';
import { Cause, ResultRecord, RunEntry, RunState } from '../records.js';
import type { RunTarget } from '../sink.js';

/** Where a run is finished: on Kafka, or in one process for a preview. Each call returns once it has had its effect. */
export interface RunContext extends Task {
  definition: Definition;
  deployment: Deployment;
  /** The definition's connection. Absent if it has none, or if the run decides without it. */
  target?: RunTarget;
  graceMs: number;
  /** The definition's run state, with all entries appended so far. */
  state: () => Promise<RunState>;
  append: (entry: RunEntry) => Promise<void>;
  appendOutcomes: (outcomes: Outcomes) => Promise<void>;
  /** Waits for the definition's events that have been sent so far. */
  catchUp: () => Promise<void>;
  subjects: () => AsyncIterable<Subject> | Iterable<Subject>;
  deliver: (deliveries: Delivery[]) => Promise<void>;
  /** The definition's quality results, put down to a new cause. */
  results: (cause: Cause) => AsyncIterable<ResultRecord[]> | Iterable<ResultRecord[]>;
  publishResults: (results: ResultRecord[]) => Promise<void>;
  /** Gives the results of checks to the definitions that take those over. */
  copyResults: (moves: CheckMove[]) => Promise<void>;
  /** Keeps removals for good, so that a replay can apply them again. */
  record: (run: string, removals: Removal[]) => Promise<void>;
}
