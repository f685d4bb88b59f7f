/**
 * Faults that the simulation must catch. Each changes the text of one source file as it is bundled,
 * and `shows` as a certain kind of failure.
 */
export const PLANTED_FAULTS = {
  /** Resolve takes a former owner's late record for its subject's state, and Blindata goes back in time. */
  'late-write': {
    file: 'src/engine/catalog/follower.ts',
    replace: 'if (late.length === 0) return',
    by: 'return',
    shows: /^ {2}(different|missing|surplus): (entity|routine|flow)/m,
  },
  /** An instance that has lost its partition asks for no recheck of what it has written since. */
  'no-recheck': {
    file: 'src/clients/kafka/consumer.ts',
    replace: 'await this.reportOvertaken(batch);',
    by: '',
    shows: /^ {2}(different|missing|surplus): (entity|routine|flow)/m,
  },
  /** Merge writes the catalog before the follow-ups, which a crash between the two then loses for good. */
  'lost-follow-ups': {
    file: 'src/engine/merge/stage.ts',
    replace: /(await engine\.facts\.publish\(followUps\);)(.*?await catalog\.write\(.*?\);)/s,
    by: '$2 $1',
    shows: /^ {2}(different|missing|surplus): subject/m,
  },
  /** A late effect that names a closed window opens a batch of that id, for which no event ever comes. */
  'reopened-window': {
    file: 'src/engine/runs/coordinator.ts',
    replace: "kind === 'window' ? undefined : id",
    by: 'id',
    shows: /does not come to rest: the batch/,
  },
  /** A run counts the events of a batch again when the batch is redelivered. */
  'counted-twice': {
    file: 'src/engine/runs/state.ts',
    replace: 'if (offset <= (state.counted[source] ?? -1)) continue;',
    by: '',
    shows: /the events that the reports of \w+ count/,
  },
};
