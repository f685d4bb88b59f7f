/** To put the header on a request, kafkajs copies the body twice, into buffers of up to twice its size. */
import { Encoder, replaceModule } from '../protocol/internals.js';

const SIZE_BYTES = 4;

interface Addressed {
  correlationId: number;
  clientId: string;
  request: { apiKey: number; apiVersion: number; encode: () => Promise<{ buffer: Buffer }> };
}

replaceModule('protocol/request', async ({ correlationId, clientId, request }: Addressed) => {
  const { buffer: body } = await request.encode();
  const head = new Encoder().writeInt32(0).writeInt16(request.apiKey).writeInt16(request.apiVersion);
  const buffer = Buffer.concat([head.writeInt32(correlationId).writeString(clientId).buffer, body]);
  buffer.writeInt32BE(buffer.length - SIZE_BYTES);
  return { buffer };
});
