import type { Socket } from 'node:net';
import type { ISocketFactory } from 'kafkajs';
import { internal } from './kafkajs.js';

const connect = internal<() => ISocketFactory>('network/socketFactory')();

/** A kafkajs call that is still retrying reconnects after `disconnect`, and would keep the process alive. */
export class Sockets {
  private readonly sockets = new Set<Socket>();
  private isClosed = false;

  readonly open: ISocketFactory = (options) => {
    if (this.isClosed) throw new Error('The connection to Kafka has been closed');
    const socket = connect(options);
    this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
    return socket;
  };

  close(): void {
    this.isClosed = true;
    for (const socket of this.sockets) socket.destroy();
  }
}
