import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** A process of the benchmark's own. `failed` rejects if it ends before it is told to. */
export class Child {
  #isStopping = false;
  #log = '';

  constructor(command, args, options = {}) {
    this.process = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
    this.process.stderr.on('data', (chunk) => (this.#log = (this.#log + chunk).slice(-4000)));
    this.ended = once(this.process, 'close');
    this.failed = this.ended.then(([status, signal]) => {
      if (this.#isStopping) return new Promise(() => undefined);
      throw new Error(`${[command, ...args].join(' ')} ended with ${status ?? signal}:\n${this.#log}`);
    });
    this.failed.catch(() => undefined);
  }

  /** Resolves with the first JSON value that it prints. */
  printed() {
    let text = '';
    const parsed = new Promise((resolve) =>
      this.process.stdout.on('data', (chunk) => {
        try {
          resolve(JSON.parse((text += chunk)));
        } catch {
          // There is more to come.
        }
      }),
    );
    return Promise.race([parsed, this.failed]);
  }

  async succeeded() {
    const [status] = await this.ended;
    if (status !== 0) await this.failed;
  }

  /** Puts a question to `probe.mjs`. */
  async ask(question, argument) {
    this.process.send([question, argument]);
    const [answer] = await Promise.race([once(this.process, 'message'), this.failed]);
    return answer;
  }

  async stop() {
    this.#isStopping = true;
    this.process.kill();
    await this.ended.catch(() => undefined);
  }
}
