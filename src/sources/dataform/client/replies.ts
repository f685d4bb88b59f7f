/** What is used of Dataform's replies. It leaves out whatever is false or empty. */
import { z } from 'zod';
import { parseEventTime } from '../../../model/time.js';

/** One reply can name a project by id and by number, so a resource is known by its last segment alone. */
const id = z.string().transform((name) => name.slice(name.lastIndexOf('/') + 1));
/** For a detail whose odd value should not cost the whole. */
const lenient = <Shape extends z.ZodType>(shape: Shape) => shape.optional().catch(undefined);
const text = lenient(z.string());
const texts = lenient(z.array(z.string()));
const flag = lenient(z.boolean());
const labels = lenient(z.record(z.string(), z.string()));
const time = lenient(z.string().transform(parseEventTime));
const Timing = lenient(z.object({ startTime: time, endTime: time }));
const Privacy = z.object({ userScoped: z.boolean().optional() }).optional();

export const Location = z.object({ name: id, locationId: text }).transform((it) => it.locationId ?? it.name);

export const Repository = z.object({ name: id, labels });
export type Repository = z.infer<typeof Repository>;

export const ReleaseConfig = z.object({
  name: id,
  disabled: flag,
  releaseCompilationResult: id.optional(),
  recentScheduledReleaseRecords: lenient(
    z.array(z.object({ errorStatus: lenient(z.object({ message: text })) })),
  ),
});
export type ReleaseConfig = z.infer<typeof ReleaseConfig>;

export const WorkflowConfig = z.object({ name: id, releaseConfig: id.optional() });
export type WorkflowConfig = z.infer<typeof WorkflowConfig>;

export const CompilationResult = z.object({
  name: id,
  releaseConfig: id.optional(),
  workspace: z.string().optional(),
  privateResourceMetadata: Privacy,
  codeCompilationConfig: lenient(z.object({ defaultDatabase: text })),
  compilationErrors: z.array(z.object({ message: text, path: text })).default([]),
});
export type CompilationResult = z.infer<typeof CompilationResult>;

const Target = z.object({ database: text, schema: text, name: z.string().min(1) });
export type Target = z.infer<typeof Target>;

const RelationDescriptor = z.object({
  description: text,
  bigqueryLabels: labels,
  columns: lenient(z.array(lenient(z.object({ path: texts, description: text, bigqueryPolicyTags: texts })))),
});
export type RelationDescriptor = z.infer<typeof RelationDescriptor>;

// SQL and dependencies are not lenient: to take them for empty would remove lineage.
const query = z.string().optional();
const queries = z.array(z.string()).default([]);

const Common = z.object({
  dependencyTargets: z.array(Target).default([]),
  tags: texts,
  disabled: flag,
  relationDescriptor: lenient(RelationDescriptor),
});

const Relation = Common.extend({
  relationType: text,
  selectQuery: query,
  preOperations: queries,
  postOperations: queries,
  incrementalTableConfig: z
    .object({
      incrementalSelectQuery: query,
      incrementalPreOperations: queries,
      incrementalPostOperations: queries,
      uniqueKeyParts: texts,
    })
    .optional(),
  partitionExpression: text,
  clusterExpressions: texts,
  partitionExpirationDays: lenient(z.number()),
  requirePartitionFilter: flag,
  tableFormat: text,
  fileFormat: text,
  storageUri: text,
  connection: text,
});
export type Relation = z.infer<typeof Relation>;

export const CompilationAction = z.object({
  target: Target,
  filePath: text,
  relation: Relation.optional(),
  operations: Common.extend({ queries, hasOutput: flag }).optional(),
  assertion: Common.extend({ selectQuery: query, parentAction: lenient(Target) }).optional(),
  declaration: Common.optional(),
  notebook: Common.optional(),
  dataPreparation: Common.extend({ contentsSql: z.object({ query }).optional() }).optional(),
});
export type CompilationAction = z.infer<typeof CompilationAction>;

export const Invocation = z.object({
  name: id,
  state: text,
  invocationTiming: Timing,
  compilationResult: id.optional(),
  resolvedCompilationResult: id.optional(),
  workflowConfig: id.optional(),
  privateResourceMetadata: Privacy,
});
export type Invocation = z.infer<typeof Invocation>;

export const InvocationAction = z.object({
  target: lenient(Target),
  state: text,
  failureReason: text,
  invocationTiming: Timing,
});
export type InvocationAction = z.infer<typeof InvocationAction>;
