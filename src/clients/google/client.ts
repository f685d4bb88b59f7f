import { setMaxListeners } from 'node:events';
import type { Task } from '../../runtime/waiting.js';
import { Credentials } from './credentials.js';
import type { Session } from './service.js';
import type { GoogleConnection } from './settings.js';
import { Transport } from './transport.js';
import { type Clock, retryTransient, WALL_CLOCK } from './waiting.js';

/** A Google Cloud connection. It keeps nothing between sessions, so each session sees a rotated key. */
export class GoogleClient {
  constructor(
    private readonly connection: GoogleConnection,
    private readonly clock: Clock = WALL_CLOCK,
  ) {}

  /**
   * Obtains a token, through impersonation too. Throws a `UsageError` before any call if the connection
   * is not valid, and a `SignInError` if Google gives no token.
   */
  async testConnection(task: Task, attempts = 2): Promise<void> {
    const session = this.session(task, attempts);
    await retryTransient(() => session.credentials.headers(), session);
  }

  /** `attempts` is how often each call of the session is tried. */
  session(task: Task, attempts: number): Session {
    const { connection, clock } = this;
    // Every call under way listens to the signal, so Node's warning about many listeners does not apply.
    const signal = AbortSignal.any([task.signal]);
    setMaxListeners(Infinity, signal);
    const transport = new Transport(connection, signal);
    const credentials = new Credentials(connection, transport, clock.now);
    return { connection, transport, credentials, signal, log: task.log, attempts, clock };
  }
}
