import { after, at, now } from './clock.js';

const hosts = new Map();

/** The clients find their host by the name in their settings. */
export const hostNamed = (name) => hosts.get(name);

/** Where one process runs. Every call to Kafka, Redis or Blindata passes through here, so a fault can strike at any. */
export class Host {
  isDead = false;
  /** Counts the calls that change something and have yet to be answered. */
  writesUnderWay = 0;
  /** During a pause, the steps that its calls take once it ends. */
  private held?: (() => void)[];
  private readonly lastArrivals = new Map();

  constructor(
    readonly name,
    readonly world,
    /** No fault strikes its calls. */
    readonly isSpared = false,
  ) {
    hosts.set(name, this);
  }

  get isSilent() {
    return this.isDead || this.held !== undefined;
  }

  /** The process goes on until it has unwound, but nothing that it does reaches the outside. */
  kill() {
    this.isDead = true;
    this.world.broker.expireLater(this);
  }

  pause() {
    this.held ??= [];
    this.world.broker.expireLater(this);
  }

  resume() {
    const steps = this.held ?? [];
    this.held = undefined;
    for (const step of steps) after(0, step);
  }

  /**
   * Runs `effect` at the service after some latency, and answers after some more. `call` has the `service`, a `name`,
   * and for a write the `detail` and the `records` to trace. Calls that share a `connection` arrive in order.
   */
  call(call, effect) {
    const { world } = this;
    return new Promise((resolve, reject) => {
      const isWrite = call.detail !== undefined;
      const settle = (how, value) => {
        if (isWrite) this.writesUnderWay -= 1;
        how(value);
      };
      const pass = (moment, next) => {
        const step = () => {
          if (this.held) this.held.push(step);
          else if (this.isDead) settle(reject, new Error('The process is dead'));
          else if (isLost) settle(reject, lost(call));
          else next();
        };
        const isLost =
          !this.isSilent && !this.isSpared && world.isLostAt({ moment, call, host: this, effect });
        step();
      };
      const arrive = () => {
        if (isWrite) world.trace(this.name, `${call.name} ${call.detail}`, call.records);
        let answer;
        try {
          const result = effect();
          answer = () => settle(resolve, result);
        } catch (error) {
          answer = () => settle(reject, error);
        }
        after(world.latency(call.service), () => pass('after', answer));
      };
      if (isWrite) this.writesUnderWay += 1;
      const { connection } = call;
      const arrival = Math.max(now() + world.latency(call.service), this.lastArrivals.get(connection) ?? 0);
      if (connection) this.lastArrivals.set(connection, arrival);
      at(arrival, () => pass('before', arrive));
    });
  }
}

function lost({ service, name }) {
  return Object.assign(new Error(`${service} did not answer: ${name}`), { syscall: 'read' });
}
