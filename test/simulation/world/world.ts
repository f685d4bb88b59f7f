import { now } from './clock.js';
import './blindata.js';
import './kafkajs.js';
import { InMemoryBlindata } from '../../../src/sinks/blindata/client/in-memory.js';
import { Broker } from './broker.js';
import { RedisServer } from './redis.js';

/** All that is outside the processes: the three services, the network between them, and a trace of what happened. */
export class World {
  readonly broker = new Broker(this);
  readonly redis = new RedisServer();
  tenant = new InMemoryBlindata();
  readonly servicesDown = new Set();
  /** Each is told of every call, before and after its effect. The call is lost if one returns true. */
  readonly observers = new Set();
  readonly lines = [];

  /** `pace` has each service's longest `latencyMs`, and the most `fetchDelayMs` and `fetchRecords` of a fetch. */
  constructor(private readonly pace) {}

  trace(who, what, records = []) {
    this.lines.push({ at: now(), who, what, records });
  }

  isLostAt(step) {
    let isLost = this.servicesDown.has(step.call.service);
    for (const observe of this.observers) if (observe(step) === true) isLost = true;
    return isLost;
  }

  /** Most calls are quick, and a few take long enough to be overtaken. */
  latency(service) {
    return 0.1 + this.pace.latencyMs[service] * Math.random() ** 4;
  }

  fetchDelay() {
    return this.pace.fetchDelayMs * Math.random();
  }

  fetchSize() {
    return Math.ceil(this.pace.fetchRecords * (1 - Math.random()));
  }
}
