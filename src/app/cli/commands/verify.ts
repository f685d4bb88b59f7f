import { CatalogLog } from '../../../engine/catalog/log.js';
import { readResults } from '../../../engine/catalog/results-log.js';
import { getOrAdd } from '../../../model/collections.js';
import { UsageError } from '../../../runtime/errors.js';
import type { Differences } from '../../../sinks/blindata/verify/differences.js';
import { tenantsOf } from '../../../sinks/blindata/plugin.js';
import { type CatalogTopics, type Verification, verify } from '../../../sinks/blindata/verify/verify.js';
import { type ConnectedOptions, liveDefinitions, withPipeline } from '../connect.js';
import { counted, EXIT, print, tell } from '../output.js';
import { gapLines, paragraphs } from '../report-text.js';

const EXAMPLES = 10;
const UNATTENDED =
  '  What is unattended was written by a definition that is no longer live. Let a live one allow its job namespaces, and it takes that over.';

type Verified = { connection: string } & Verification;

export function verifyCommand(options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const connections: Verified[] = [];
    const live = liveDefinitions(pipeline, undefined);
    const tenants = tenantsOf(pipeline).filter((tenant) =>
      live.some(({ connection }) => connection === tenant.connection),
    );
    if (tenants.length === 0)
      throw new UsageError('No definition writes to Blindata, so there is nothing to verify');
    const topics: CatalogTopics = {
      subjects: () => new CatalogLog(pipeline.topics.catalog).scan(task.signal),
      results: (definition, cause) => readResults(pipeline.topics.results, definition, cause),
    };
    for (const tenant of tenants) {
      connections.push({ connection: tenant.connection, ...(await verify(topics, tenant, task, tell)) });
    }
    if (options.json) printAsJson(connections);
    else print(options, undefined, () => paragraphs(connections.map(linesOf)));
    if (connections.some(({ differences }) => differences.size > 0)) process.exitCode = EXIT.error;
  });
}

/** Prints a line for each difference, since there can be more of them than one text could hold. */
function printAsJson(connections: readonly Verified[]): void {
  const write = (text: string): boolean => process.stdout.write(text);
  write('{"connections": [');
  connections.forEach(({ differences, ...rest }, index) => {
    const members = JSON.stringify(rest, null, 2).slice(0, -'\n}'.length);
    write(`${index > 0 ? ', ' : ''}${members},\n  "differences": [`);
    let separator = '';
    for (const difference of differences) {
      write(`${separator}\n    ${JSON.stringify(difference)}`);
      separator = ',';
    }
    write('\n  ]\n}');
  });
  write(']}\n');
}

function linesOf({ connection, differences, gaps, otherDeployments }: Verified): string[] {
  return [
    ...differenceLines(connection, differences),
    ...otherDeployments.map(
      ({ mark, entities }) =>
        `The deployment ${mark} has claims on ${entities} of its entities. If that was this one before it moved, list it in formerDeployments.`,
    ),
    ...gapLines(gaps),
  ];
}

function differenceLines(connection: string, differences: Differences): string[] {
  if (differences.size === 0) return [`${connection} holds what the catalog topic says.`];
  const groups = new Map<string, { count: number; examples: string[] }>();
  let hasUnattended = false;
  for (const { kind, problem, name, keys } of differences) {
    const group = getOrAdd(groups, `${kind}, ${problem}`, () => ({ count: 0, examples: [] as string[] }));
    group.count += 1;
    if (group.count <= EXAMPLES) group.examples.push(keys ? `${name}: ${keys.join(', ')}` : name);
    hasUnattended ||= problem === 'unattended';
  }
  return [
    `${connection} has ${counted(differences.size, 'difference')} from the catalog topic.`,
    ...[...groups].flatMap(([title, { count, examples }]) => [
      `  ${title} × ${count}`,
      ...examples.map((example) => `    ${example}`),
      ...(count > EXAMPLES ? [`    … and ${count - EXAMPLES} more (see --json)`] : []),
    ]),
    '  What to do: once `tributary status` shows no lag, run: tributary replay --from catalog',
    ...(hasUnattended ? [UNATTENDED] : []),
  ];
}
