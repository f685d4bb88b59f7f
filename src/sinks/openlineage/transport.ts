import type { Finding } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import type { OutgoingEvent } from './events.js';

export interface Refused {
  event: OutgoingEvent;
  message: string;
  /** It was not refused, but keeps failing while others pass. */
  hasFailed?: true;
}

/** A way out for events. It keeps the order of those that are about one dataset or job. */
export interface Transport {
  send(events: readonly OutgoingEvent[], task: Task): Promise<Refused[]>;
  check(task: Task): Promise<Finding>;
  onAssigned?(): void;
  close?(): Promise<void>;
}
