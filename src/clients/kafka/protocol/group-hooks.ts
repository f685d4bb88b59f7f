import type { Batch } from 'kafkajs';

export interface OffsetReset {
  topic: string;
  partition: number;
  /** The offset that the group wanted next, and that the broker no longer has. */
  offset: number;
}

/** What the patches of the kafkajs consumer ask of a group member. */
export interface GroupHooks {
  /** The reset goes ahead only once this has resolved. */
  beforeReset: (reset: OffsetReset) => Promise<void>;
  /** The metadata to commit with the partition's offset. */
  metadataOf: (topic: string, partition: number) => string | undefined;
  /** A heartbeat is skipped if the last one is younger than this. */
  heartbeatGapMs: () => number;
  /** Wraps each fetch from a broker, and may delay it. */
  fetch: (broker: number, fetch: () => Promise<Batch[]>) => Promise<Batch[]>;
}

/** By group id, which is all that a patched method knows of its member. */
export const groupHooks = new Map<string, GroupHooks>();
