import { type Definition, isLive } from '../../engine/definition.js';
import { redact } from '../../model/redact.js';
import type { DefinitionFacts } from './core/knowledge.js';

const IGNORE_KEYS = ['ignoredNamespaces', 'ignoredDatasets', 'ignoredJobs'] as const;

/** The little of a definition that a page may see. */
export function factsOfDefinition(definition: Definition): DefinitionFacts {
  const { name, dataform, rules } = definition;
  return {
    name,
    isCrawler: dataform !== undefined,
    isDryRun: !isLive(definition),
    ignores: (dataform ? [] : IGNORE_KEYS).flatMap((key) =>
      rules[key].map((pattern) => ({ key, pattern: redact(pattern) })),
    ),
  };
}
