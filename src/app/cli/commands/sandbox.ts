import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import type { Environment } from '../../../model/environment.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { readUtf8 } from '../../../runtime/files.js';
import { type GoogleSandbox, startGoogleSandbox } from '../../../sandbox/google/server.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../../../sandbox/server.js';
import { type OutputOptions, print, stopSignal } from '../output.js';

const GOOGLE_PORT = 8481;

interface SandboxOptions extends OutputOptions {
  port: number;
  googlePort?: number;
  /** Files of compiled graphs. */
  dataform?: string[];
}

type Served = Pick<Environment, 'project' | 'location' | 'repository'>;

export async function sandbox(options: SandboxOptions): Promise<void> {
  const { port, googlePort = port === 0 ? 0 : GOOGLE_PORT, dataform = [] } = options;
  const stopped = once(stopSignal(), 'abort');
  const folder = await mkdtemp(join(tmpdir(), 'tributary-sandbox-'));
  const servers: { close(): Promise<void> }[] = [];
  try {
    const blindata = await startSandbox({ port }).catch(cannotListen(port));
    servers.push(blindata);
    const google = await startGoogleSandbox({ port: googlePort }).catch(cannotListen(googlePort));
    servers.push(google);
    const repositories = await serveGraphs(dataform, google);
    const keyFile = join(folder, 'google-key.json');
    await writeFile(keyFile, JSON.stringify(google.key), { mode: 0o600 });
    announce(options, blindata.url, { apiRoot: google.url, keyFile, repositories });
    await stopped;
  } finally {
    await Promise.all([
      ...servers.map((server) => server.close()),
      rm(folder, { recursive: true, force: true }),
    ]);
  }
}

const cannotListen = (port: number) => (error: unknown) => {
  throw new UsageError(`Cannot listen on port ${port}: ${messageOf(error)}`);
};

async function serveGraphs(files: readonly string[], google: GoogleSandbox): Promise<Served[]> {
  const served: Served[] = [];
  for (const file of files) {
    const text = (await readUtf8(file)).toString();
    const id = parse(file).name;
    const { project, location } = addGraph(id, text, file, google);
    if (served.some((other) => other.project === project && other.repository === id))
      throw new UsageError(`Two files would be the repository ${id} of ${project}: rename ${file}`);
    served.push({ project, location, repository: id });
  }
  return served;
}

function addGraph(id: string, text: string, file: string, google: GoogleSandbox): Omit<Served, 'repository'> {
  try {
    const graph = JSON.parse(text) as { projectConfig?: unknown } | null;
    if (!graph?.projectConfig) throw new Error('it has no projectConfig');
    return google.addRepository({ id, graph });
  } catch (error) {
    // The parser's message quotes the file, which may be a key that was named by mistake.
    const reason = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error).split('; ')[0];
    throw new UsageError(`${file} is not the output of dataform compile --json: ${reason}`);
  }
}

function announce(
  options: OutputOptions,
  url: string,
  google: { apiRoot: string; keyFile: string; repositories: Served[] },
): void {
  const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
  const { apiRoot, keyFile, repositories } = google;
  const connection = (name: string, keys: Record<string, string>): string[] => [
    `  - name: ${name}`,
    ...Object.entries(keys).map(([key, value]) => `    ${key}: ${value}`),
  ];
  print(options, { url, tokenUrl: `${url}/oauth/token`, ...SANDBOX_CREDENTIALS, google }, () => [
    'Stand-ins for Blindata and Google Cloud are listening. They keep everything in memory. To use them:',
    '',
    'connections:',
    ...connection('sandbox', { url, tenant, user, apiKey }),
    ...connection('google-sandbox', { type: 'GOOGLE_CLOUD', apiRoot, keyFile }),
    ...(repositories.length > 0 ? ['', 'Dataform repositories, as project/location/repository:'] : []),
    ...repositories.map(({ project, location, repository }) => `  ${project}/${location}/${repository}`),
  ]);
}
