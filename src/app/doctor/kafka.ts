import type { ClusterView } from '../../clients/kafka/cluster-view.js';
import { Inspector } from '../../clients/kafka/inspector.js';
import type { RegistrySettings } from '../../clients/kafka/settings.js';
import { accessOf } from '../../engine/access.js';
import { distinct } from '../../model/collections.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import type { Config } from '../config/load.js';
import { checkGroupRights, checkTopics } from './kafka-topics.js';

/** By the setting that the diagnosis names. The first that matches counts. */
const REMEDIES: [RegExp, string][] = [
  [
    /No AWS credentials/,
    'Give the process AWS credentials (on EKS, a role for its service account), and check kafka.sasl.aws.',
  ],
  [
    /\(kafka\.sasl\).*Access denied/,
    "Allow kafka-cluster:Connect on the cluster in the identity's IAM policy, and check the region.",
  ],
  [/\(kafka\.sasl\)/, 'Correct the mechanism and the credentials under kafka.sasl.'],
  [/another host name/, 'Name the broker as its certificate does.'],
  [/\(kafka\.tls\.certificate\)/, 'Set kafka.tls.certificate and key to a pair that the broker trusts.'],
  [/\(kafka\.tls\.ca\)/, "Set kafka.tls.ca to the authority that signed the broker's certificate."],
];
const IF_CONFIGURED =
  "Check the address in kafka.brokers, that the broker runs, and that its listener's protocol is that of kafka.tls and kafka.sasl.";
const IF_ADVERTISED =
  "Clients must reach each broker at the address that it advertises. Open the way to it, or correct the broker's advertised.listeners.";

interface Visit {
  address: string;
  view?: ClusterView;
  problem?: string;
}

export async function* checkKafka(config: Config, task: Task): AsyncGenerator<Finding, void, void> {
  const rest = 'topics and rights';
  const inspector = await Inspector.open(config.kafka).catch(messageOf);
  if (typeof inspector === 'string') {
    yield inspector.startsWith('kafka.sasl')
      ? failed('login', inspector, 'Set it to the region of the cluster.')
      : failed('TLS files', inspector, 'Correct the files or the passphrase under kafka.tls.');
    return yield skipped(rest, 'There is no connection');
  }
  try {
    const access = accessOf(config);
    const names = distinct(
      access.acls.filter(({ resource }) => resource === 'topic').map(({ name }) => name),
    );
    const visit = (address: string): Promise<Visit> =>
      inspector.view(address, names).then(
        (view) => ({ address, view }),
        (error: unknown) => ({ address, problem: messageOf(error) }),
      );

    const configured = await Promise.all(distinct(config.kafka.brokers).map(visit));
    const { address: entry, view } = configured.find((one) => one.view) ?? {};
    for (const { address, problem } of configured) {
      if (!problem || view?.brokers.includes(address)) continue;
      // One that answers is enough to find the others.
      yield (view ? warning : failed)(`broker ${address}`, problem, remedyFor(problem, IF_CONFIGURED));
    }
    if (!entry || !view) return yield skipped(rest, 'No broker could be used');
    yield ok('login', `${entry} accepts this client ${loginOf(config)}`);

    const advertised = await Promise.all(view.brokers.map(visit));
    for (const { address, problem } of advertised) {
      yield problem
        ? failed(`advertised broker ${address}`, problem, remedyFor(problem, IF_ADVERTISED))
        : ok(`advertised broker ${address}`, 'It answers');
    }
    const reached = advertised.filter((one) => one.view).map(({ address }) => address);
    const broker = reached.find((address) => address === view.controller) ?? entry;
    yield* checkTopics(
      { inspector, broker, view, isWhole: reached.length === advertised.length },
      config,
      task,
    );
    yield await checkGroupRights(inspector, broker, access);
  } finally {
    inspector.close();
  }
}

function remedyFor(problem: string, otherwise: string): string {
  return REMEDIES.find(([sign]) => sign.test(problem))?.[1] ?? otherwise;
}

function loginOf({ kafka: { tls, sasl } }: Config): string {
  const hasCertificate = typeof tls === 'object' && tls.certificate;
  const login = sasl ? `by ${sasl.mechanism}` : hasCertificate ? 'by its certificate' : 'with no login';
  return `${login}, ${tls ? 'over' : 'without'} TLS`;
}

const TIMEOUT_MS = 10_000;

export async function checkRegistry(settings: RegistrySettings): Promise<Finding[]> {
  const check = 'connection';
  const subjects = await read(settings, 'subjects').catch(messageOf);
  if (typeof subjects === 'string')
    return [
      failed(
        check,
        `It cannot be reached: ${subjects}`,
        'Check schemaRegistry.url, and that the registry runs.',
      ),
    ];
  if (subjects.status === 401 || subjects.status === 403) {
    const remedy =
      'Correct schemaRegistry.username and password, and let that user read and register subjects.';
    return [failed(check, `It answered ${subjects.status} to the credentials`, remedy)];
  }
  if (subjects.status >= 500)
    return [failed(check, `It answered ${subjects.status}`, "See the registry's log.")];
  if (!Array.isArray(subjects.body)) {
    const remedy =
      'Set schemaRegistry.url to the root of the Confluent-compatible API. In Apicurio, that is under /apis/ccompat.';
    return [failed(check, `It answered ${subjects.status}, with no list of subjects`, remedy)];
  }

  // Not every registry has modes.
  const { mode } = ((await read(settings, 'mode')).body ?? {}) as { mode?: unknown };
  const isClosed = typeof mode === 'string' && /^(?:READONLY|READONLY_OVERRIDE|IMPORT)$/.test(mode);
  return [
    ok(check, 'It lists its subjects'),
    ...(isClosed
      ? [failed('mode', `It is in the mode ${mode}, and registers no schema`, 'Set its mode to READWRITE.')]
      : []),
  ];
}

async function read(
  { url, username, password = '' }: RegistrySettings,
  path: string,
): Promise<{ status: number; body: unknown }> {
  const basic = Buffer.from(`${username}:${password}`).toString('base64');
  const response = await fetch(`${url.replace(/\/+$/, '')}/${path}`, {
    headers: username ? { Authorization: `Basic ${basic}` } : {},
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return { status: response.status, body: await response.json().catch(() => undefined) };
}
