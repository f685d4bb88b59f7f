import { positionOf } from '../../../clients/kafka/record.js';
import { identityOf, type ShownLetter, shownLetter } from '../../../engine/dead-letters/letters.js';
import {
  type DeadLetterFilter,
  dismissDeadLetters,
  pendingDeadLetters,
  retryDeadLetters,
} from '../../../engine/retry/retrier.js';
import { GAPS } from '../../../model/gaps.js';
import { UsageError } from '../../../runtime/errors.js';
import { type ConnectedOptions, withPipeline } from '../connect.js';
import { counted, print } from '../output.js';
import { gapText, paragraphs } from '../report-text.js';

export function retry(options: ConnectedOptions & DeadLetterFilter): Promise<void> {
  checkCode(options);
  return withPipeline(options, async (pipeline) => {
    const retried = await retryDeadLetters(pipeline, options);
    print(options, { retried }, () => [
      `Sent ${counted(retried, 'dead letter')} again. One that fails again is still listed.`,
    ]);
  });
}

export function dismiss(
  ids: string[],
  options: ConnectedOptions & DeadLetterFilter & { all?: boolean },
): Promise<void> {
  checkCode(options);
  const isChosen = ids.length > 0 || options.code !== undefined || options.job !== undefined;
  if (isChosen === Boolean(options.all))
    throw new UsageError('Say which dead letters to dismiss: by id, --code or --job, or else with --all');
  return withPipeline(options, async (pipeline) => {
    const dismissed = await dismissDeadLetters(pipeline, ids, options);
    print(options, { dismissed }, () => [`Dismissed ${counted(dismissed, 'dead letter')}.`]);
  });
}

export function list(options: ConnectedOptions & DeadLetterFilter & { last: number }): Promise<void> {
  checkCode(options);
  return withPipeline(options, async (pipeline) => {
    const shown = new Map<string, ShownLetter>();
    for await (const dead of pendingDeadLetters(pipeline, options)) {
      shown.set(identityOf(dead.letter), shownLetter(dead));
      const [oldest = ''] = shown.keys();
      if (shown.size > options.last) shown.delete(oldest);
    }
    const deadLetters = [...shown.values()];
    print(options, { deadLetters }, () =>
      deadLetters.length > 0 ? paragraphs(deadLetters.map(linesOf)) : ['There is no dead letter.'],
    );
  });
}

function linesOf(letter: ShownLetter): string[] {
  const { id, code, source, subject, message, remedy, bytes, excerpt: text } = letter;
  const destination = letter.destination ?? letter.definition;
  const position = positionOf(source);
  return [
    `${code}  ${position}${destination ? `, for ${destination}` : ''}  (id ${id})`,
    `  ${subject === position ? message : gapText(letter)}`,
    ...(text ? [`  ${bytes} bytes: ${text.replace(/\s+/g, ' ')}`] : []),
    `  What to do: ${remedy}`,
  ];
}

function checkCode({ code }: DeadLetterFilter): void {
  if (code === undefined || Object.hasOwn(GAPS, code)) return;
  throw new UsageError(`There is no code ${code}; the codes are ${Object.keys(GAPS).join(', ')}`);
}
