import { positionOf } from '../../kafka/record.js';
import { excerpt, GAPS } from '../../model/gaps.js';
import { UsageError } from '../../runtime/errors.js';
import { readDeadLetters } from '../../stages/dead-letters.js';
import type { DeadLetter } from '../../stages/records.js';
import { type ConnectedOptions, withPipeline } from '../connect.js';
import { print } from '../output.js';
import { paragraphs } from '../report-text.js';

const EXCERPT_LENGTH = 400;

interface Shown extends DeadLetter {
  remedy: string;
  bytes: number;
  excerpt: string | null;
}

export function listDeadLetters(options: ConnectedOptions & { code?: string; last: number }): Promise<void> {
  const { job, code, last } = options;
  if (code !== undefined && !(code in GAPS))
    throw new UsageError(`There is no code ${code}; the codes are ${Object.keys(GAPS).join(', ')}`);

  return withPipeline(options, async ({ topics }) => {
    // By source position, since a record that was read twice is also rejected twice.
    const shown = new Map<string, Shown>();
    for await (const {
      letter,
      original: { value },
    } of readDeadLetters(topics['dead-letters'])) {
      if ((job ?? letter.definition) !== letter.definition || (code ?? letter.code) !== letter.code) continue;
      const text =
        value &&
        excerpt(
          value.toString('utf8', 0, 16_384).replaceAll('\\/', '/').replaceAll('\\"', "'"),
          EXCERPT_LENGTH,
        );
      shown.set(positionOf(letter.source), {
        ...letter,
        remedy: GAPS[letter.code].remedy,
        bytes: value?.length ?? 0,
        excerpt: text,
      });
      const [oldest = ''] = shown.keys();
      if (shown.size > last) shown.delete(oldest);
    }
    const deadLetters = [...shown.values()];
    print(options, { deadLetters }, () =>
      deadLetters.length > 0 ? paragraphs(deadLetters.map(linesOf)) : ['There is no dead letter.'],
    );
  });
}

function linesOf({
  code,
  source,
  definition,
  subject,
  message,
  remedy,
  bytes,
  excerpt: text,
}: Shown): string[] {
  const position = positionOf(source);
  return [
    `${code}  ${position}${definition ? `, for ${definition}` : ''}`,
    `  ${subject === position || message.endsWith(subject) ? message : `${subject}: ${message}`}`,
    ...(text ? [`  ${bytes} bytes: ${text.replace(/\s+/g, ' ')}`] : []),
    `  What to do: ${remedy}`,
  ];
}
