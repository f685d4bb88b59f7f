// Each probe resolves if the service answers its own protocol, and otherwise rejects with the reason.
// A demand for credentials counts as an answer: logging in is the real client's job.
import net from 'node:net';
import tls from 'node:tls';

const TIMEOUT_MS = 5000;
const REDIS_DEFAULT_PORT = 6379;

const CORRELATION_ID = Buffer.from('ping');
const API_VERSIONS_REQUEST = Buffer.from([
  ...[0, 0, 0, 10], // size
  ...[0, 18, 0, 0], // ApiVersions, version 0
  ...CORRELATION_ID,
  ...[0, 0], // empty client id
]);

export async function probeKafka(brokers) {
  await Promise.all(brokers.split(',').map((broker) => probeBroker(broker.trim())));
}

async function probeBroker(broker) {
  const { host, port } = broker.match(/^(?<host>[^/@]+):(?<port>\d+)$/)?.groups ?? {};
  if (!host) throw new Error('expected host:port, separated by commas');
  const socket = net.connect({ host: withoutBrackets(host), port: Number(port) });
  const reply = await exchange(socket, API_VERSIONS_REQUEST, 8);
  if (!reply.subarray(4, 8).equals(CORRELATION_ID)) throw new Error(`the reply of ${broker} is not Kafka's`);
}

export async function probeRedis(address) {
  const { protocol, hostname, port } = parseUrl(address, ['redis', 'rediss']);
  const transport = protocol === 'rediss:' ? tls : net;
  const socket = transport.connect({
    host: withoutBrackets(hostname),
    port: Number(port || REDIS_DEFAULT_PORT),
  });
  const reply = await exchange(socket, 'PING\r\n', 7);
  if (!/^(\+PONG|-NOAUTH)/.test(reply.toString())) throw new Error('the reply to PING is not PONG');
}

export async function probeSchemaRegistry(address) {
  const { origin, pathname } = parseUrl(address, ['http', 'https']);
  const response = await fetch(`${origin}${pathname.replace(/\/$/, '')}/subjects`, {
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error) => {
    throw new Error(reasonOf(error.cause ?? error));
  });
  const subjects = await response.json().catch(() => undefined);
  if (response.status === 401 || (response.ok && Array.isArray(subjects))) return;
  throw new Error(`GET /subjects gave status ${response.status} and no list of subjects`);
}

function parseUrl(address, schemes) {
  const prefixes = schemes.map((scheme) => `${scheme}://`);
  if (URL.canParse(address) && prefixes.some((prefix) => address.startsWith(prefix))) return new URL(address);
  throw new Error(`expected a URL that starts with ${prefixes.join(' or ')}`);
}

const withoutBrackets = (host) => host.replace(/^\[(.*)\]$/, '$1');

// A host with several addresses fails with an AggregateError, which has a code but no message.
const reasonOf = (error) => error.message || error.code;

function exchange(socket, request, minimumReplyBytes) {
  return new Promise((resolve, reject) => {
    let reply = Buffer.alloc(0);
    socket.setTimeout(TIMEOUT_MS, () => reject(new Error(`no reply within ${TIMEOUT_MS} ms`)));
    socket.on('error', (error) => reject(new Error(reasonOf(error))));
    socket.on('close', () => reject(new Error('the connection closed without a reply')));
    socket.on('data', (chunk) => {
      reply = Buffer.concat([reply, chunk]);
      if (reply.length >= minimumReplyBytes) resolve(reply);
    });
    socket.write(request);
  }).finally(() => socket.destroy());
}
