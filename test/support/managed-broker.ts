/** Relays that make the tests' real broker behave as a managed service is documented to. */
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { internal } from '../../src/clients/kafka/kafkajs.js';
import { service } from './deployment.js';
import { relayToBroker } from './relay.js';

export const Encoder = internal('protocol/encoder');
const Decoder = internal('protocol/decoder');

export const API = {
  SaslHandshake: 17,
  ApiVersions: 18,
  CreateTopics: 19,
  DescribeConfigs: 32,
  SaslAuthenticate: 36,
};
const POLICY_VIOLATION = 44;

function onFrames(socket, handle) {
  let pending = Buffer.alloc(0);
  socket.on('data', (bytes) => {
    pending = Buffer.concat([pending, bytes]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE()) {
      const frame = pending.subarray(0, 4 + pending.readInt32BE());
      pending = pending.subarray(frame.length);
      handle(frame);
    }
  });
}

const replyFrame = (id, body) =>
  new Encoder()
    .writeInt32(body.length + 4)
    .writeInt32(id)
    .writeBuffer(body).buffer;

/** The reply to ApiVersions, with only the APIs in `newest`, and none in a later version than it names. */
function withVersions(reply, newest) {
  const body = new Decoder(reply);
  const error = body.readInt16();
  const apis = body
    .readArray(() => [body.readInt16(), body.readInt16(), body.readInt16()])
    .filter(([key]) => key in newest)
    .map(([key, min, max]) =>
      new Encoder().writeInt16(key).writeInt16(min).writeInt16(Math.min(max, newest[key])),
    );
  return new Encoder().writeInt16(error).writeArray(apis).writeBuffer(body.readAll()).buffer;
}

/**
 * `answer` sees each request, and gives an encoder with the reply's body, or nothing to pass the request on.
 * Its `connection` is an object of its own for each connection. Gives the address for `kafka.brokers`.
 */
export async function managedBroker({ answer = () => undefined, newestVersions = undefined }) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: '127.0.0.1', port: Number(new URL(relay.url).port), noDelay: true });
    const connection = { close: () => client.destroy() };
    const versionRequests = new Set();
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => undefined).on('close', () => (client.destroy(), upstream.destroy()));
    }
    onFrames(client, (frame) => {
      const body = new Decoder(frame.subarray(4));
      const [api, , id] = [body.readInt16(), body.readInt16(), body.readInt32(), body.readString()];
      if (api === API.ApiVersions && newestVersions) versionRequests.add(id);
      const reply = answer({ api, body, connection });
      if (reply) client.write(replyFrame(id, reply.buffer));
      else upstream.write(frame);
    });
    onFrames(upstream, (frame) => {
      const id = frame.readInt32BE(4);
      client.write(
        versionRequests.delete(id) ? replyFrame(id, withVersions(frame.subarray(8), newestVersions)) : frame,
      );
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  const relay = await relayToBroker(service('KAFKA_BROKERS'), address);
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return address;
}

/** Answers CreateTopics with the reason that `objection` gives. What it allows is created with one replica. */
export const topicPolicy =
  (objection) =>
  ({ api, body }) => {
    if (api !== API.CreateTopics) return undefined;
    const [, topic] = [body.readInt32(), body.readString(), body.readInt32()];
    const replicationFactor = body.readInt16();
    body.buffer.writeInt16BE(1, body.offset - 2);
    body.readInt32(); // no replica is assigned by hand
    const settings = Object.fromEntries(body.readArray(() => [body.readString(), body.readString()]));
    const reason = objection({ replicationFactor, settings });
    if (!reason) return undefined;
    const refusal = new Encoder().writeString(topic).writeInt16(POLICY_VIOLATION).writeString(reason);
    return new Encoder().writeInt32(0).writeArray([refusal]);
  };

export const refusingDescribeConfigs =
  (errorCode) =>
  ({ api, body }) => {
    if (api !== API.DescribeConfigs) return undefined;
    const [, type, name] = [body.readInt32(), body.readInt8(), body.readString()];
    const resource = new Encoder().writeInt16(errorCode).writeString(null).writeInt8(type).writeString(name);
    return new Encoder().writeInt32(0).writeArray([resource.writeInt32(0)]);
  };
