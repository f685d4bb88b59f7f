import { groupBy } from '../../../model/collections.js';
import { UsageError } from '../../../runtime/errors.js';
import { tenantsOf } from '../../../sinks/blindata/plugin.js';
import { type Difference, verify } from '../../../sinks/blindata/verify.js';
import { type ConnectedOptions, liveDefinitions, withPipeline } from '../connect.js';
import { atMost, counted, EXIT, print, tell } from '../output.js';
import { gapLines, paragraphs } from '../report-text.js';

const EXAMPLES = 10;
const UNATTENDED =
  '  What is unattended was written by a definition that is no longer live. Let a live one allow its job namespaces, and it takes that over.';

export function verifyCommand(options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const connections: ({ connection: string } & Awaited<ReturnType<typeof verify>>)[] = [];
    const live = liveDefinitions(pipeline, undefined);
    const tenants = tenantsOf(pipeline).filter((tenant) =>
      live.some(({ connection }) => connection === tenant.connection),
    );
    if (tenants.length === 0)
      throw new UsageError('No definition writes to Blindata, so there is nothing to verify');
    for (const tenant of tenants) {
      connections.push({ connection: tenant.connection, ...(await verify(pipeline, tenant, task, tell)) });
    }
    print(options, { connections }, () =>
      paragraphs(
        connections.map(({ connection, differences, gaps, otherDeployments }) => [
          ...linesOf(connection, differences),
          ...otherDeployments.map(
            ({ mark, entities }) =>
              `The deployment ${mark} has claims on ${entities} of its entities. If that was this one before it moved, list it in formerDeployments.`,
          ),
          ...gapLines(gaps),
        ]),
      ),
    );
    if (connections.some(({ differences }) => differences.length > 0)) process.exitCode = EXIT.error;
  });
}

function linesOf(connection: string, differences: Difference[]): string[] {
  if (differences.length === 0) return [`${connection} holds what the catalog topic says.`];
  return [
    `${connection} has ${counted(differences.length, 'difference')} from the catalog topic.`,
    ...[...groupBy(differences, ({ problem, kind }) => `${kind}, ${problem}`)].flatMap(([title, alike]) => [
      `  ${title} × ${alike.length}`,
      ...atMost(
        EXAMPLES,
        alike.map(({ name, keys }) => (keys ? `${name}: ${keys.join(', ')}` : name)),
        '    ',
      ),
    ]),
    '  What to do: once `tributary status` shows no lag, run: tributary replay --from catalog',
    ...(differences.some(({ problem }) => problem === 'unattended') ? [UNATTENDED] : []),
  ];
}
