import { type Answer, exchange, retryAfterMs } from '../../clients/http/http.js';
import { groupBy } from '../../model/collections.js';
import { excerpt } from '../../model/gaps.js';
import { refKey } from '../../model/ref.js';
import { messageOf, Outage } from '../../runtime/errors.js';
import { failed, type Finding, ok, warning } from '../../runtime/finding.js';
import { waitingFor } from '../../runtime/watchdog.js';
import { BadItem, Triage } from '../../runtime/triage.js';
import { inParallel, sleep, type Task, retryOutages } from '../../runtime/waiting.js';
import type { OutgoingEvent, Refused, Transport } from './events.js';
import { DEFAULT_PATH, type OpenLineageDestinationSettings } from './settings.js';

const MAX_REPLY_BYTES = 2 ** 20;
const SUBJECTS_OF_A_SMALL_BATCH = 3;
const DOUBT_MS = 600_000;

const HINTS: Partial<Record<number, string>> = {
  401: "Check the destination's token and headers",
  403: "Check the permissions of the destination's token",
  404: "Check the destination's url",
  405: "Check the destination's url",
};

/** A 500, which may be about the one event or about the whole consumer. */
class ServerError extends Outage {}

const passesEmptyObject = ({ status }: Answer): boolean => status < 300 || [400, 422].includes(status);

/** Posts an event at a time, which is all that every consumer takes. */
export class HttpTransport implements Transport {
  private readonly url: URL;
  /** With no query, which may hold a key. */
  private readonly shownUrl: string;
  private readonly headers: Record<string, string>;
  private readonly triage = new Triage();
  private pausedUntil = 0;
  private lastDelivered?: OutgoingEvent;

  constructor(private readonly settings: OpenLineageDestinationSettings & { url: string }) {
    const { url, token, headers } = settings;
    this.url = new URL(url);
    if (this.url.pathname === '/') this.url.pathname = DEFAULT_PATH;
    this.shownUrl = this.url.origin + this.url.pathname;
    this.headers = { ...(token && { Authorization: `Bearer ${token}` }), ...headers };
  }

  async send(events: readonly OutgoingEvent[], task: Task): Promise<Refused[]> {
    const refused: Refused[] = [];
    const groups = [...groupBy(events, ({ about }) => refKey(about)).values()];
    const control = this.controlFor(
      groups.map(([first]) => first),
      task,
    );
    await inParallel(groups, this.settings.concurrency, async (inOrder) => {
      for (const event of inOrder) {
        const why = await retryOutages(() => this.deliverOrBlame(event, control, task), task);
        if (why) refused.push({ event, ...why });
      }
    });
    return refused;
  }

  onAssigned(): void {
    this.lastDelivered = undefined;
  }

  /** An object that is no event changes nothing, and is refused only after the route and the login have passed. */
  async check(): Promise<Finding> {
    const check = 'endpoint';
    try {
      const answer = await this.post({});
      const { status } = answer;
      if (passesEmptyObject(answer))
        return ok(check, `${this.shownUrl} is there, and did not refuse the login`);
      if (status >= 500 || status === 429)
        return warning(
          check,
          this.quote(answer),
          'Some consumers answer so to an empty event. If real ones fail too, the log of tributary serve says it',
        );
      return failed(
        check,
        this.quote(answer),
        HINTS[status] ?? "Check the destination's url; a redirect is not followed",
      );
    } catch (error) {
      return failed(check, messageOf(error), "Check the destination's url, and the network between");
    }
  }

  /** Gives the reason if the event is refused for good, or keeps failing while the consumer takes others. */
  private async deliverOrBlame(
    event: OutgoingEvent,
    control: (suspect: OutgoingEvent) => Promise<boolean>,
    task: Task,
  ): Promise<Omit<Refused, 'event'> | undefined> {
    const repeat = (): Promise<string | undefined> => this.deliver(event, task);
    const isSuspicious = (error: unknown): error is ServerError => error instanceof ServerError;
    try {
      const message = await repeat().catch((error: unknown) => {
        if (!isSuspicious(error)) throw error;
        return this.triage.examine(error, {
          repeat,
          isSuspicious,
          control: () => control(event),
          signal: task.signal,
        });
      });
      return message === undefined ? undefined : { message };
    } catch (error) {
      if (error instanceof BadItem) return { message: error.message, hasFailed: true };
      throw error;
    }
  }

  /**
   * Gives a test of whether the consumer works. The best sign is that it takes an event: the last that it
   * took, or else one of `firsts`, which are about a subject each. If it takes none, its answer to an empty
   * object must do. That says nothing of its database, so it counts only after a long wait, or for a small
   * batch to a consumer that has yet to take anything.
   */
  private controlFor(firsts: OutgoingEvent[], task: Task): (suspect: OutgoingEvent) => Promise<boolean> {
    const isSmall = firsts.length <= SUBJECTS_OF_A_SMALL_BATCH;
    const startedAt = Date.now();
    const takes = async (event: OutgoingEvent): Promise<boolean> =>
      this.deliver(event, task).then(
        (refusal) => refusal === undefined,
        () => false,
      );
    let turn = 0;
    return async (suspect) => {
      const { lastDelivered } = this;
      if (lastDelivered && (await takes(lastDelivered))) return true;
      const others = lastDelivered ? [] : firsts.filter((event) => event !== suspect);
      for (let count = Math.min(others.length, SUBJECTS_OF_A_SMALL_BATCH); count > 0; count -= 1) {
        // From the end, as the first ones are being sent anyway.
        const other = others.at(-1 - (turn++ % others.length));
        if (other && !this.lastDelivered && (await takes(other))) return true;
      }
      const isTrusted = (isSmall && !this.lastDelivered) || Date.now() >= startedAt + DOUBT_MS;
      return isTrusted && passesEmptyObject(await this.post({}));
    };
  }

  /** Gives the reason if the event is refused for good. */
  private async deliver(event: OutgoingEvent, { signal }: Task): Promise<string | undefined> {
    while (Date.now() < this.pausedUntil)
      await waitingFor(
        "The end of the destination's Retry-After",
        sleep(this.pausedUntil - Date.now(), signal),
      );
    const answer = await this.post(event.json);
    const { status, headers } = answer;
    if (status >= 200 && status < 300) {
      this.lastDelivered = event;
      this.triage.succeeded();
      return undefined;
    }
    if (this.settings.refusalStatuses.includes(status)) return this.quote(answer);
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + (retryAfterMs(headers['retry-after']) ?? 0));
    const message = [this.quote(answer), HINTS[status]].filter(Boolean).join('. ');
    throw status === 500 && !headers['retry-after'] ? new ServerError(message) : new Outage(message);
  }

  private post(body: object): Promise<Answer> {
    const sent = {
      method: 'POST',
      headers: this.headers,
      body,
      timeoutMs: this.settings.timeoutSeconds * 1000,
      maxReplyBytes: MAX_REPLY_BYTES,
    };
    return exchange(this.url, sent).catch((cause: unknown) => {
      throw new Outage(`${this.shownUrl} did not answer`, { cause });
    });
  }

  /** A server may repeat what it was sent, in whole or without the scheme of a header. */
  private quote({ status, text }: Answer): string {
    const secrets = [...Object.values(this.headers), ...this.url.searchParams.values()]
      .flatMap((value) => [value, value.replace(/^\w+ /, '')])
      .filter(Boolean);
    const said = excerpt(
      secrets.reduce((masked, secret) => masked.replaceAll(secret, '***'), text.trim()),
      300,
    );
    return `${this.shownUrl} answered ${status}${said && `: ${said}`}`;
  }
}
