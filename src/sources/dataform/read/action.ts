import { type Action, type Descriptor, RELATION_KINDS } from '../analysis/action.js';
import type { CompilationAction, Relation, RelationDescriptor, Target } from '../client/replies.js';

export function nameOf({ database, schema = '', name }: Target, defaultProject: string): string {
  return [database || defaultProject, schema, name].join('.');
}

export function actionOf(action: CompilationAction, defaultProject: string): Action {
  const { relation, operations, assertion, declaration, notebook, dataPreparation } = action;
  const common = relation ?? operations ?? assertion ?? declaration ?? notebook ?? dataPreparation;
  const query = relation?.selectQuery ?? assertion?.selectQuery ?? dataPreparation?.contentsSql?.query;
  const incremental = relation?.incrementalTableConfig;
  return {
    kind: kindOf(action),
    target: nameOf(action.target, defaultProject),
    tags: common?.tags ?? [],
    dependencies: common?.dependencyTargets.map((target) => nameOf(target, defaultProject)) ?? [],
    descriptor: descriptorOf(common?.relationDescriptor, relation),
    ...stated({
      filePath: action.filePath,
      disabled: common?.disabled || undefined,
      build: query
        ? {
            preOperations: relation?.preOperations ?? [],
            query,
            postOperations: relation?.postOperations ?? [],
          }
        : undefined,
      incrementalBuild: incremental?.incrementalSelectQuery
        ? {
            preOperations: incremental.incrementalPreOperations,
            query: incremental.incrementalSelectQuery,
            postOperations: incremental.incrementalPostOperations,
          }
        : undefined,
      queries: operations?.queries,
      hasOutput: operations?.hasOutput || undefined,
      parent: assertion?.parentAction && nameOf(assertion.parentAction, defaultProject),
    }),
  };
}

function kindOf(action: CompilationAction): Action['kind'] {
  // A relation of a type that is new to us still builds a table from a query.
  if (action.relation)
    return RELATION_KINDS.find((kind) => kind === action.relation?.relationType) ?? 'TABLE';
  if (action.operations) return 'OPERATIONS';
  if (action.assertion) return 'ASSERTION';
  if (action.declaration) return 'DECLARATION';
  if (action.notebook) return 'NOTEBOOK';
  return action.dataPreparation ? 'DATA_PREPARATION' : 'UNKNOWN';
}

function descriptorOf(described: RelationDescriptor = {}, relation?: Relation): Descriptor {
  const specified = (format?: string): string | undefined =>
    format?.endsWith('_UNSPECIFIED') ? undefined : format;
  return stated({
    description: described.description,
    labels: described.bigqueryLabels,
    columns: described.columns?.flatMap(({ path, description, bigqueryPolicyTags: policyTags } = {}) =>
      path?.length ? [{ name: path.join('.'), ...stated({ description, policyTags }) }] : [],
    ),
    partitionBy: relation?.partitionExpression,
    clusterBy: relation?.clusterExpressions,
    partitionExpirationDays: relation?.partitionExpirationDays,
    requirePartitionFilter: relation?.requirePartitionFilter || undefined,
    uniqueKey: relation?.incrementalTableConfig?.uniqueKeyParts,
    tableFormat: specified(relation?.tableFormat),
    fileFormat: specified(relation?.fileFormat),
    storageUri: relation?.storageUri,
    connection: relation?.connection,
  });
}

/** Without what is absent, zero or empty. */
function stated<const T extends object>(fields: T): { -readonly [Key in keyof T]?: T[Key] } {
  const says = (value: unknown): boolean =>
    Boolean(value) && (typeof value !== 'object' || Object.keys(value ?? {}).length > 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => says(value))) as Partial<T>;
}
