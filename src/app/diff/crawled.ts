/** What a crawl of one side would say. Several of its facts may be about one subject. */
import { refKey } from '../../model/ref.js';
import { statement, type Statement } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import { fromMillis } from '../../model/time.js';
import type { Task } from '../../runtime/waiting.js';
import type { DataformDefinition } from '../../sources/dataform/analysis/configuration.js';
import { factsOfCrawl } from '../../sources/dataform/analysis/facts.js';
import { fieldsOf } from '../../sources/dataform/analysis/fields.js';
import type { Reading, TableLookup } from '../../sources/dataform/analysis/reading.js';
import { crawl } from '../../sources/dataform/crawl.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import type { Side } from './side.js';
import { tableKey } from './tables.js';

/** The estate lends the columns of the project's sources, so that a `*` over one of them can be followed. */
export async function crawledFacts(
  reading: Reading,
  { definition, schemas, estate }: { definition: DataformDefinition; schemas?: GivenSchemas; estate: Side },
  task: Task,
): Promise<Subject[]> {
  const actions = reading.compilations.flatMap((compilation) => compilation.actions);
  const built = new Set(actions.filter(({ kind }) => kind !== 'DECLARATION').map(({ target }) => target));
  const lent = new Set<string>();
  const givenTables = (names: readonly string[]): Map<string, TableLookup> => {
    const lookups = schemas?.lookUp(names) ?? new Map<string, TableLookup>();
    for (const name of names.filter((one) => !lookups.has(one) && !built.has(one))) {
      const { columns = [] } = estate.tables.get(tableKey(name)) ?? {};
      if (columns.length === 0) continue;
      lookups.set(name, { outcome: 'found', metadata: { fields: fieldsOf(columns) } });
      lent.add(tableKey(name));
    }
    return lookups;
  };
  const { records } = await crawl(
    { readDataform: () => Promise.resolve(reading), givenTables },
    { ...task, definition, at: fromMillis(Date.now()), tell: (progress) => task.log.info(progress) },
  );
  const rules = { definition: definition.name, capabilities: definition.dataform.capabilities };
  return [...records]
    .flatMap((record) => factsOfCrawl(record, rules).facts)
    .map((fact) =>
      lent.has(refKey(fact.ref)) ? { ...fact, statements: fact.statements.map(withoutMetadata) } : fact,
    );
}

/** Lent columns have no policy tags, and must not take back those that the estate knows of. */
function withoutMetadata(stated: Statement): Statement {
  const { content, seen } = stated;
  if (content.kind !== 'description') return stated;
  return statement({ ...content, attributes: { ...content.attributes, fromBigQuery: undefined } }, ...seen);
}
