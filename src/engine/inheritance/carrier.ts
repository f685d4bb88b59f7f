import pLimit from 'p-limit';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { chunks } from '../../model/collections.js';
import type { Task } from '../../runtime/waiting.js';
import { CatalogLog, holdsState, subjectIdOf } from '../catalog/log.js';
import { attempt, faultGap } from '../dead-letters/guard.js';
import type { Engine } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import type { Cause } from '../records.js';
import { viewRulesOf } from '../view.js';
import { Inheritance } from './inheritance.js';

/** A catalog that still changes after so many rounds has other runs open, and those go on from here. */
const MOST_ROUNDS = 4;
const FACTS_PER_WRITE = 2000;
/** A state with a tag of any kind has one of these in its JSON. No other state needs to be parsed. */
const SIGNS_OF_TAGS = ['"tags":[{', '"modelTags":[{', '["tag",', '["label",', '["policyTag",'];

/**
 * Carries sensitive tags down the flows in `catalog`, as the last step of each run. It is part of the coordinator, so it
 * needs no topic and no consumer group, and all that it holds follows from `catalog`.
 *
 * Several processes can do this at once, and one can write what it worked out from an older catalog. So each looks
 * again after its own writes have been merged, and the last to write corrects them.
 */
export class TagCarrier {
  private readonly inheritance: Inheritance;
  private readonly catalog: CatalogLog;
  /** By partition, the first offset that has not been noted. */
  private readonly next = new Map<number, number>();
  private readonly inTurn = pLimit(1);

  /** The task is that of the process, so that a member which loses its partitions still checks what it has written. */
  constructor(
    private readonly engine: Engine,
    private readonly task: Task,
  ) {
    this.inheritance = new Inheritance(engine.liveDefinitions.map(viewRulesOf), engine.config.sensitiveTags);
    this.catalog = new CatalogLog(engine.topics.catalog);
  }

  /** If not, no inherited tag can be on its way to a sink. */
  get isInUse(): boolean {
    return this.inheritance.isInUse;
  }

  /** Resolves once the inherited tags in `catalog` follow from all that it held at the call. A fault is reported to the run. */
  async carry(cause: Cause): Promise<void> {
    const outcome = await this.inTurn(() => attempt(() => this.correct(cause), this.task));
    if ('result' in outcome) return;
    const outcomes = new Outcomes();
    outcomes.report([cause], faultGap('carrying sensitive tags', outcome.fault, this.task));
    await this.engine.appendOutcomes(outcomes);
  }

  private async correct(cause: Cause): Promise<void> {
    const { engine, task } = this;
    for (let round = 0; round < MOST_ROUNDS; round += 1) {
      await this.noteChanges();
      const corrections = await this.inheritance.corrections((ids) => this.catalog.get(ids, task.signal));
      if (corrections.length === 0) return;
      for (const facts of chunks(corrections, FACTS_PER_WRITE))
        await engine.facts.publish([{ cause, facts }]);
      await engine.progress.passed([engine.progress.merge], task);
    }
  }

  private async noteChanges(): Promise<void> {
    const { catalog } = this.engine.topics;
    for (const { partition, start, end } of await catalog.topic.extents()) {
      const from = Math.max(start, this.next.get(partition) ?? 0);
      for await (const records of catalog.topic.read(partition, from, end)) {
        this.task.signal.throwIfAborted();
        for (const record of await catalog.topic.assemble(records.filter(holdsState))) {
          const subject = mayHaveTags(record) ? catalog.decode(record)?.subject : undefined;
          this.inheritance.note(subjectIdOf(record), subject);
        }
      }
      this.next.set(partition, end);
    }
  }
}

function mayHaveTags({ value }: KafkaRecord): boolean {
  return SIGNS_OF_TAGS.some((sign) => value?.includes(sign));
}
