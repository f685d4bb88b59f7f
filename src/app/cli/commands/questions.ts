/** The commands `impact`, `trace` and `unused`. */
import { lineageRows, unusedRows } from '../../../model/graph/answer-rows.js';
import { Describer } from '../../../model/graph/answer.js';
import { ask, type Asked, type LineageQuestion } from '../../../model/graph/ask.js';
import { findUnused } from '../../../model/graph/unused.js';
import { UsageError } from '../../../runtime/errors.js';
import { lineageLines, unusedLines } from '../answer-text.js';
import { printCsv } from '../csv.js';
import { answerContextOf, type EstateOptions, trailingArgument, withEstate } from '../estate.js';
import { print } from '../output.js';

type Options = EstateOptions & Omit<Asked, 'table'> & { csv?: boolean };

export function impact(table: string | undefined, options: Options): Promise<void> {
  return answer('impact', table, options);
}

export function trace(table: string | undefined, options: Options): Promise<void> {
  return answer('trace', table, options);
}

function answer(question: LineageQuestion, argument: string | undefined, options: Options): Promise<void> {
  const table = argument ?? trailingArgument(options);
  if (table === undefined && options.tag === undefined) throw new UsageError(`Give ${question} a table`);
  return withEstate(options, async (estate) => {
    const context = await answerContextOf(estate);
    const { starts, found } = ask(context.graph, question, { ...options, table });
    const answered = await new Describer(context).lineage(starts, [...found]);
    if (options.csv) printCsv(lineageRows(answered));
    else print(options, answered, () => lineageLines(question, answered, options.tag));
  });
}

export function unused(argument: string | undefined, options: Options): Promise<void> {
  const pattern = argument ?? trailingArgument(options);
  return withEstate(options, async (estate) => {
    const context = await answerContextOf(estate);
    const { reach, found } = findUnused(context.graph, pattern);
    const answered = await new Describer(context).unused(reach, [...found].flat());
    if (options.csv) printCsv(unusedRows(answered));
    else print(options, answered, () => unusedLines(answered));
  });
}
