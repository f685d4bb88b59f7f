import type { LastRun, LastWrite } from '../../../../model/activity.js';
import { durationSeconds } from '../../../../model/duration.js';
import type { EventTime } from '../../../../model/time.js';
import { type Child, h } from '../ui/dom.js';
import { badge, counted, time, type Tone } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';

export const RUN_STATES: Record<LastRun['state'], [string, Tone]> = {
  RUNNING: ['Running', 'info'],
  COMPLETE: ['Completed', 'good'],
  FAIL: ['Failed', 'bad'],
  ABORT: ['Aborted', 'warn'],
};

/** A job's last run or a table's last write. It is empty if no run is known. */
export function lastActivity(id: string): Child {
  return region(
    () => ask('lastActivity', { id }),
    ({ lastRun, lastWrite, failingSince }) => [
      lastRun && runCard(lastRun, failingSince),
      lastWrite && writeCard(lastWrite),
    ],
  );
}

function runCard(run: LastRun, failingSince: EventTime | undefined): Child {
  const { state, at, startedAt, error } = run;
  const seconds = durationSeconds(run);
  const when = state === 'RUNNING' && startedAt !== undefined ? ['since ', timeOf(startedAt)] : timeOf(at);
  const hasFailedEarlier = failingSince !== undefined && failingSince < at;
  const line = [
    badge(...RUN_STATES[state]),
    h('span', {}, when),
    seconds !== undefined && h('span', 'muted', `took ${duration(seconds)}`),
    hasFailedEarlier && h('span', 'aside muted', 'Failing since ', timeOf(failingSince)),
  ];
  return activityCard('Last run', line, error && h('pre', {}, error));
}

function writeCard({ at, rows }: LastWrite): Child {
  const written = rows !== undefined && h('span', 'muted', `${counted(rows, 'row')} written`);
  return activityCard('Last write', [timeOf(at), written]);
}

function activityCard(title: string, line: Child, below?: Child): Child {
  return h(
    'section',
    { class: 'card last-activity', 'aria-label': title },
    h('div', 'line', h('h2', {}, title), line),
    below,
  );
}

function timeOf(at: EventTime): Child {
  return time(at / 1000);
}

function duration(seconds: number): string {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}
