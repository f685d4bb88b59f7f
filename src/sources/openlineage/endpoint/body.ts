import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import pLimit from 'p-limit';
import { HttpError, unavailable } from '../../../runtime/http-server.js';

const inflate = promisify(gunzip);
/** The bodies that may be in memory at once, in units of the largest one. */
const BODIES_IN_FLIGHT = 4;

/** Reads request bodies within a limit for each, before and after decompression, and a limit for all together. */
export class Bodies {
  private bytesInFlight = 0;
  private readonly inTurn = pLimit(1);

  constructor(private readonly maxBytes: number) {}

  async use<T>(request: IncomingMessage, work: (body: Buffer) => Promise<T>): Promise<T> {
    const encoding = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
    if (encoding !== 'identity' && encoding !== 'gzip')
      throw new HttpError(415, 'Content-Encoding must be gzip or absent');
    if (Number(request.headers['content-length']) > this.maxBytes) throw this.tooLarge();

    let held = 0;
    const hold = (bytes: number): void => {
      held += bytes;
      this.bytesInFlight += bytes;
      if (this.bytesInFlight > this.maxBytes * BODIES_IN_FLIGHT)
        throw unavailable('Too many large requests at once');
    };
    try {
      const parts: Buffer[] = [];
      // Destroying the request would leave no way to answer it.
      for await (const part of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        if (held + part.length > this.maxBytes) throw this.tooLarge();
        hold(part.length);
        parts.push(part);
      }
      const sent = Buffer.concat(parts);
      return await work(encoding === 'gzip' ? await this.decompress(sent, hold) : sent);
    } finally {
      this.bytesInFlight -= held;
    }
  }

  /** One at a time, since what a body will grow to is not known beforehand. */
  private decompress(compressed: Buffer, hold: (bytes: number) => void): Promise<Buffer> {
    return this.inTurn(async () => {
      const inflated = await inflate(compressed, { maxOutputLength: this.maxBytes }).catch(
        (error: NodeJS.ErrnoException) => {
          throw error.code === 'ERR_BUFFER_TOO_LARGE'
            ? this.tooLarge()
            : new HttpError(400, 'The body is not valid gzip');
        },
      );
      hold(inflated.length);
      return inflated;
    });
  }

  private tooLarge(): HttpError {
    return new HttpError(413, `The body is over the limit of ${this.maxBytes} bytes`);
  }
}
