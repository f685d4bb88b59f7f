import { matchesGlob } from '../../../../model/glob.js';
import type { DefinitionFacts, Knowledge } from '../knowledge.js';
import { MENTIONS, type Mentions, mentionsIn } from '../mentions.js';
import { queryIn } from '../question.js';
import type { Run } from '../run-log.js';
import { matcherOf } from '../search.js';

export type Missing = Mentions & {
  runs: Run[];
  dryRuns: string[];
  ignores: (DefinitionFacts['ignores'][number] & { definition: string; isMatch: boolean })[];
};

export function mentions(known: Knowledge, asked: URLSearchParams): Missing {
  const query = queryIn(asked);
  const matches = matcherOf(query);
  const ignores = known.definitions.flatMap(({ name, ignores }) =>
    ignores.map((rule) => ({
      ...rule,
      definition: name,
      isMatch: matchesGlob(rule.pattern.toLowerCase(), query.toLowerCase()),
    })),
  );
  return {
    ...mentionsIn(known, ({ code, subject, message }) => matches(code, subject, message), matches),
    runs: known.runs
      .latest()
      .filter(({ id }) => id === query)
      .slice(0, MENTIONS),
    dryRuns: known.definitions.filter(({ isDryRun }) => isDryRun).map(({ name }) => name),
    ignores,
  };
}
