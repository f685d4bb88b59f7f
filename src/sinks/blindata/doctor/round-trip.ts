import { messageOf } from '../../../runtime/errors.js';
import { failed, type Finding, ok, skipped, warning } from '../../../runtime/finding.js';
import type { Task } from '../../../runtime/waiting.js';
import { Refusal } from '../client/blindata.js';
import type { BlindataClient } from '../client/client.js';
import { type Kind, KINDS } from './kinds.js';
import { Samples } from './samples.js';
import { Scratch } from './scratch.js';

/** How long a call under way and the removal may take together, once the check is told to stop. */
export const TIDY_SECONDS = 90;
/** No call starts later, so that what is left can still be named. */
const LAST_CALL_SECONDS = 55;

/** In order, each with the kind that it hangs on. */
const STEPS: [Exclude<Kind, 'suites'>, Kind?][] = [
  ['systems'],
  ['entities', 'systems'],
  ['fields', 'entities'],
  ['routines', 'systems'],
  ['flows', 'entities'],
  ['buckets'],
  ['statements', 'buckets'],
  ['checks', 'entities'],
  ['results', 'checks'],
];

export interface Terms {
  isVital: (kind: Kind) => boolean;
  /** Why a kind is not to be written, if there is a reason. */
  obstacleTo: (kind: Kind) => string | undefined;
  tell: (progress: string) => void;
}

/** Writes each kind of object as the sink does, reads it back, and removes it all whatever has happened. */
export async function* roundTrip(client: BlindataClient, terms: Terms, task: Task): AsyncGenerator<Finding> {
  const scratch = new Scratch(task.signal);
  const { name } = scratch;
  // The calls outlive the task, so that the removal can follow an interruption.
  const calls = new AbortController();
  const callTask = { log: task.log, signal: calls.signal };
  const stopping = (): void => {
    terms.tell(`Removing ${name}. A second Ctrl-C would leave it behind.`);
    setTimeout(
      () => calls.abort(new Error('The time for the removal ran out')),
      LAST_CALL_SECONDS * 1000,
    ).unref();
  };
  task.signal.throwIfAborted();
  task.signal.addEventListener('abort', stopping);
  terms.tell(`Writing scratch objects named ${name}`);

  const samples = new Samples(client.forDoctor(callTask), scratch);
  const passed = new Set<Kind>();
  let isCallPending = false;
  try {
    for (const [kind, parent] of STEPS) {
      if (task.signal.aborted) break;
      const check = `writing ${kind === 'checks' ? 'suites and checks' : KINDS[kind].plural}`;
      const obstacle =
        terms.obstacleTo(kind) ??
        (parent && !passed.has(parent) ? `It needs ${KINDS[parent].plural}` : undefined);
      if (obstacle) {
        yield skipped(check, obstacle);
        continue;
      }
      try {
        await samples[kind]();
        passed.add(kind);
        yield ok(check, 'What was written is read back');
      } catch (error) {
        isCallPending ||= messageOf(error).includes('timeout after');
        if (error !== task.signal.reason)
          yield (terms.isVital(kind) ? failed : warning)(check, messageOf(error), remedyFor(kind, error));
      }
    }
  } finally {
    const left = await scratch.clear();
    task.signal.removeEventListener('abort', stopping);
    for (const { label, reason } of left)
      yield failed(
        'removal',
        `${label} may be left behind. ${reason}`,
        'Look for it in Blindata, and delete it.',
      );
    if (isCallPending) {
      const message = 'A call was not answered in time, and Blindata may carry it out yet';
      yield warning('removal', message, `Search Blindata for ${name} later, and delete what is found.`);
    } else if (left.length === 0 && !scratch.isEmpty) yield ok('removal', `Nothing named ${name} is left`);
  }
  task.signal.throwIfAborted();
}

function remedyFor(kind: Kind, error: unknown): string {
  if (error instanceof Refusal && error.status === 403) {
    // Importing a check creates its suite.
    const { toChange } = KINDS[kind === 'checks' ? 'suites' : kind];
    return `Give the connection's user ${toChange} in Blindata.`;
  }
  return /did not answer|answered (?:429|5\d\d)/.test(messageOf(error))
    ? "Try again. If it fails in the same way, see the instance's log."
    : `Compare the keys that start with ${kind}. under wire with the instance's API docs, and override those that differ.`;
}
