import type { Kafka as Client, KafkaConfig, LogEntry } from 'kafkajs';
import { redact } from '../../model/redact.js';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { tlsOptions } from '../../runtime/tls.js';
import { Admin } from './admin.js';
import { GroupMember, type Subscription } from './consumer.js';
import { unusable } from './failures.js';
import { kafkajs } from './kafkajs.js';
import { Producer } from './producer.js';
import { Reader } from './reader.js';
import { saslOptions } from './sasl.js';
import type { KafkaSettings } from './settings.js';
import { Sockets } from './sockets.js';

/** Every value is set, because kafkajs swaps its defaults when NODE_ENV is `test`. */
const RETRY = { retries: 3, initialRetryTime: 100, maxRetryTime: 2000, factor: 0.2, multiplier: 2 };

/** One process's connections to the cluster. */
export class Kafka {
  readonly admin: Admin;
  readonly producer: Producer;
  readonly reader: Reader;
  private readonly client: Client;
  private readonly sockets = new Sockets();

  private constructor(
    private readonly settings: KafkaSettings,
    ssl: KafkaConfig['ssl'],
    private readonly log: Log,
  ) {
    this.client = new kafkajs.Kafka({
      brokers: settings.brokers,
      clientId: settings.clientId,
      ssl,
      sasl: saslOptions(settings),
      connectionTimeout: 10_000,
      requestTimeout: 30_000,
      retry: RETRY,
      socketFactory: this.sockets.open,
      logLevel: kafkajs.logLevel.WARN,
      // kafkajs logs as errors much that it goes on to mend. What it cannot mend, it throws.
      logCreator:
        () =>
        ({ namespace, log: { message, error } }: LogEntry) =>
          log.debug(
            { from: `kafkajs ${namespace}`, error: error ? messageOf(error) : undefined },
            redact(message),
          ),
    });
    this.admin = new Admin(this.client.admin({ retry: RETRY }), this.client.admin({ retry: RETRY }));
    this.producer = new Producer(this.client, { ...RETRY, retries: 0 });
    this.reader = new Reader(this.client);
  }

  static async connect(settings: KafkaSettings, log: Log): Promise<Kafka> {
    const { tls, sasl } = settings;
    if (sasl && !tls && !sasl.mechanism.startsWith('SCRAM'))
      log.warn(`Without kafka.tls, ${sasl.mechanism} sends its secret unencrypted`);
    const kafka = new Kafka(settings, tls && (await tlsOptions(tls, 'kafka.tls')), log);
    try {
      await kafka.admin.connect();
      return kafka;
    } catch (cause) {
      await kafka.close();
      throw unusable(settings.brokers, cause);
    }
  }

  member(subscription: Subscription): GroupMember {
    const sessionTimeout = this.settings.sessionTimeoutSeconds * 1000;
    const log = this.log.child({ group: subscription.group });
    return new GroupMember(this.client, this.admin, { sessionTimeout, retry: RETRY }, subscription, log);
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.admin.close(), this.producer.close(), this.reader.close()]);
    this.sockets.close();
  }
}
