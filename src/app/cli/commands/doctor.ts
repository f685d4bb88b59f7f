import { pino } from 'pino';
import { groupBy } from '../../../model/collections.js';
import type { Finding } from '../../../runtime/finding.js';
import type { Log } from '../../../runtime/log.js';
import { loadConfig } from '../../config/load.js';
import { type AreaFinding, areasOf, checkConfiguration, examine } from '../../doctor/examine.js';
import type { ConnectedOptions } from '../connect.js';
import { counted, EXIT, logOf, print, stopSignal, tell } from '../output.js';
import { paragraphs } from '../report-text.js';

const LABELS = { ok: 'ok', warning: 'warning', failed: 'FAILED', skipped: 'skipped' };
const LABEL_WIDTH = 9;

export async function doctor(
  options: ConnectedOptions & { openapi?: string; write?: boolean },
): Promise<void> {
  const { config: file, openapi, write } = options;
  // What would be logged as a warning is a finding here.
  const log = logOf(options, 'error');
  const ignored: string[] = [];
  const config = await loadConfig(file, process.env, noting(ignored));

  const findings = await examine(
    [
      { name: 'Configuration', check: () => Promise.resolve(checkConfiguration(config, file, ignored)) },
      ...(await areasOf(config, { openapi, write, tell })),
    ],
    { log, signal: stopSignal() },
  );
  const status = (['failed', 'warning'] as const).find((one) => countOf(findings, one) > 0) ?? 'ok';
  print(options, { status, findings }, () => paragraphs([...linesByArea(findings), [summaryOf(findings)]]));
  if (status === 'failed') process.exitCode = EXIT.error;
  // A call that was given up on may still hold a socket.
  process.stdout.write('', () => setTimeout(() => process.exit(), 100).unref());
}

function noting(warnings: string[]): Log {
  const write = (line: string): void => {
    const { file, msg } = JSON.parse(line) as { file: string; msg: string };
    warnings.push(`${file}: ${msg}`);
  };
  return pino({ level: 'warn' }, { write });
}

function linesByArea(findings: readonly AreaFinding[]): string[][] {
  return Array.from(
    groupBy(findings, ({ area }) => area),
    ([area, ofArea]) => [
      area,
      ...ofArea.flatMap(({ status, check, message, remedy }) => {
        const [advice, ...toPaste] = remedy?.split('\n') ?? [];
        return [
          `  ${LABELS[status].padEnd(LABEL_WIDTH)}${check}: ${message}`,
          ...(advice ? [`  ${' '.repeat(LABEL_WIDTH)}What to do: ${advice}`] : []),
          ...toPaste,
        ];
      }),
    ],
  );
}

function summaryOf(findings: readonly Finding[]): string {
  const count = (status: Finding['status']): number => countOf(findings, status);
  return `${counted(findings.length, 'check')}: ${count('ok')} ok, ${counted(count('warning'), 'warning')}, ${count('failed')} failed, ${count('skipped')} skipped.`;
}

function countOf(findings: readonly Finding[], wanted: Finding['status']): number {
  return findings.filter(({ status }) => status === wanted).length;
}
