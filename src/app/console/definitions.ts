import { type Definition, isLive } from '../../engine/definition.js';
import { redact } from '../../model/redact.js';
import { isOpenLineage } from '../../sources/openlineage/events/settings.js';
import type { DefinitionFacts } from './core/knowledge.js';

const IGNORE_KEYS = ['ignoredNamespaces', 'ignoredDatasets', 'ignoredJobs'] as const;

/** The little of a definition that a page may see. */
export function factsOfDefinition(definition: Definition): DefinitionFacts {
  const { name, source } = definition;
  return {
    name,
    isCrawler: source.crawls !== undefined,
    isDryRun: !isLive(definition),
    ignores: isOpenLineage(definition)
      ? IGNORE_KEYS.flatMap((key) =>
          definition.rules[key].map((pattern) => ({ key, pattern: redact(pattern) })),
        )
      : [],
  };
}
