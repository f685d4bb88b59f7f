import type { Position } from '../../clients/kafka/assignment.js';
import type { Change } from './changes.js';
import { type Destination, rowsOf } from './destination.js';

/** Offsets are committed this often when there is nothing to write. A replay waits no longer for its batch to fill. */
const SHORT_WAIT_MS = 1000;

/** What has been read for a destination and not yet written: the latest change of each thing. */
export class ChangeBuffer {
  readonly changes = new Map<string, Change>();
  /** How far each partition has been read to the end of a batch. */
  readonly positions = new Map<string, Position>();
  /** The replays that some of the changes belong to. If there is one, unchanged items are written too. */
  readonly replays = new Set<string>();
  private rows = 0;
  private dueAt = Infinity;

  constructor(private readonly batching: Destination['batching']) {}

  get isFull(): boolean {
    return this.rows >= this.batching.rows;
  }

  isDue(isDraining: boolean): boolean {
    return this.isFull || (isDraining ? this.dueAt < Infinity : performance.now() >= this.dueAt);
  }

  add(change: Change, replay?: string): void {
    const { id, version } = change.item;
    const earlier = this.changes.get(id);
    if (replay !== undefined) this.replays.add(replay);
    if (earlier && earlier.item.version > version) return;
    this.rows += sizeOf(change) - (earlier ? sizeOf(earlier) : 0);
    if (this.changes.size === 0) this.dueAt = performance.now() + this.batching.seconds * 1000;
    this.changes.set(id, change);
  }

  advanceTo(position: Position): void {
    this.positions.set(`${position.topic} ${position.partition}`, position);
    if (this.changes.size === 0 || this.replays.size > 0)
      this.dueAt = Math.min(
        this.dueAt,
        performance.now() + Math.min(SHORT_WAIT_MS, this.batching.seconds * 1000),
      );
  }
}

function sizeOf(change: Change): number {
  return change.kind === 'subject' ? rowsOf(change.item) : 1;
}
