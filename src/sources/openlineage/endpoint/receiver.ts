import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Engine } from '../../../engine/engine.js';
import type { Gap } from '../../../model/gaps.js';
import { messageOf, Outage } from '../../../runtime/errors.js';
import { failures } from '../../../runtime/failures.js';
import type { Log } from '../../../runtime/log.js';
import { Normalizer } from '../events/normalize.js';
import type { OpenLineageDefinition } from '../events/settings.js';
import { splitEvents } from '../../../model/split-json.js';
import { sendBatch, sendEvent } from './inbox.js';
import { HttpError, unavailable } from '../../../runtime/http-server.js';

/** The standard clients give up after 5 seconds. A large body is given longer. */
const DEADLINE_MS = 4000;
const BYTES_PER_EXTRA_MS = 2000;
const LAG_CACHE_MS = 1000;

/**
 * Takes the events of one definition into the inbox. A rejected event goes there too, as from there
 * it reaches the run's report and dead letters; judging it here only lets its sender know at once.
 */
export class Receiver {
  private readonly normalizer: Normalizer;
  private readonly lag: LRUCache<'inbox', number>;

  constructor(
    private readonly engine: Engine,
    private readonly definition: OpenLineageDefinition,
    private readonly log: Log,
  ) {
    this.normalizer = new Normalizer(definition, engine.deployment);
    const [inbox] = engine.progress.sourceInputs(definition);
    this.lag = new LRUCache({ max: 1, ttl: LAG_CACHE_MS, fetchMethod: () => engine.progress.lag(inbox) });
  }

  async event(bytes: Buffer): Promise<object> {
    const event = { bytes, origin: 'HTTP request' };
    await this.write(bytes, () => sendEvent(this.engine.topics.inbox, this.definition, event));
    const reason = this.rejectionOf(event);
    if (reason) throw new HttpError(400, `${reason.code}: ${reason.message}`);
    return { status: 'success' };
  }

  async batch(body: Buffer): Promise<object> {
    if (!body.toString('utf8', 0, 4096).trimStart().startsWith('['))
      throw new HttpError(400, 'The body must be a JSON array of events');
    const { maxPendingEvents } = this.definition.rules.limits;
    const events: { bytes: Buffer; origin: string }[] = [];
    // The count is checked on the way, because a body of tiny events would fill the heap first.
    for (const { bytes } of splitEvents(body.subarray(body.indexOf('[')))) {
      if (events.length === maxPendingEvents)
        throw new HttpError(413, `The batch has more than maxPendingEvents (${maxPendingEvents}) events`);
      events.push({ bytes, origin: `HTTP batch, index ${events.length}` });
    }

    const run =
      events.length > 0
        ? await this.write(body, () => sendBatch(this.engine.topics.inbox, this.definition, events))
        : undefined;
    const failed: object[] = [];
    for (const [index, event] of events.entries()) {
      const reason = this.rejectionOf(event);
      if (reason) failed.push({ index, reason: reason.message, retriable: false });
      // Other requests, and the heartbeats of other roles, get their turn.
      if (index % 100 === 99) await setImmediate();
    }
    return {
      status: failed.length > 0 ? 'partial_success' : 'success',
      summary: {
        received: events.length,
        successful: events.length - failed.length,
        failed: failed.length,
        retriable: 0,
        non_retriable: failed.length,
      },
      failed_events: failed,
      run,
    };
  }

  private rejectionOf(event: { bytes: Buffer; origin: string }): Gap | undefined {
    return this.normalizer.rejectionOf({ ...event, sentAt: Date.now(), isAddressed: true });
  }

  /** A write that misses the deadline may still succeed. The sender's retry is then a harmless repeat. */
  private async write<T>(body: Buffer, send: () => Promise<T>): Promise<T> {
    const { maxPendingEvents } = this.definition.rules.limits;
    const attempt = async (): Promise<T> => {
      const pending = await this.lag.forceFetch('inbox');
      if (pending > maxPendingEvents)
        throw unavailable(`${pending} events are pending; maxPendingEvents is ${maxPendingEvents}`);
      return send();
    };
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(
        reject,
        DEADLINE_MS + body.length / BYTES_PER_EXTRA_MS,
        new Error('No answer in time'),
      );
    });
    try {
      const sent = await Promise.race([attempt(), deadline]);
      failures.mended(this);
      return sent;
    } catch (error) {
      if (error instanceof HttpError) throw error;
      this.log.warn({ error: messageOf(error) }, 'Could not write to the inbox');
      const outage = new Outage('Kafka did not take a request', { cause: error });
      failures.failed(this, outage, this.log.child({ stage: 'receive' }));
      throw unavailable('Kafka did not take the request');
    } finally {
      clearTimeout(timer);
    }
  }
}
