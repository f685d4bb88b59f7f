import { z } from 'zod';
import { unlessBlank } from '../../clients/google/settings.js';
import { DestinationKeys } from '../../engine/export/destination.js';

/** These names go into SQL and URIs, so each takes only what Google allows in it. */
const project = z
  .string()
  .trim()
  .regex(/^(?:[a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*$/, 'must be a project id, such as my-project');

function required(remedy: string): z.ZodString {
  const rule = `is required for a BigQuery destination: ${remedy}`;
  return z
    .string({ error: ({ input }) => ((input ?? undefined) === undefined ? rule : undefined) })
    .trim()
    .min(1, { error: rule, abort: true });
}

export const BigQueryDestinationSettings = DestinationKeys.extend({
  type: z.literal('BIGQUERY').describe('The kind of destination.'),
  connectionName: z.string().trim().min(1).describe('The `GOOGLE_CLOUD` connection that signs in.'),
  project: project.describe('The project that holds the dataset.'),
  billingProject: unlessBlank(project).describe(
    'The project that owns the jobs and pays for them. By default, `project`.',
  ),
  dataset: required('name the dataset that is to hold the tables, and grant roles/bigquery.dataEditor on it')
    .regex(/^\w{1,1024}$/, 'must be the id of a dataset, without its project: letters, digits and "_"')
    .describe('The dataset that holds the tables. No other destination may use it.'),
  location: required('give that of the dataset and the bucket, such as EU or us-central1')
    .regex(/^[A-Za-z][A-Za-z0-9-]*$/, 'must be a location, such as EU or us-central1')
    .describe('Of the dataset, the bucket and the jobs, such as `EU` or `us-central1`.'),
  stagingBucket: required(
    "name a Cloud Storage bucket in the dataset's location, and grant roles/storage.objectUser and roles/storage.bucketViewer on it",
  )
    .regex(/^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$/, 'must be the name of a bucket, with no gs:// and no path')
    .describe('An existing Cloud Storage bucket, through which the rows are loaded.'),
  stagingPrefix: z
    .string()
    .max(500)
    .regex(/^(?:\w[\w.=-]*(?:\/|$))+$/, 'must be a path of letters, digits and "._=-", such as tmp/tributary')
    .default('tributary')
    .describe('The folder of the bucket that holds the staged objects.'),
  stagingTableExpirationHours: z
    .int()
    .min(1)
    .max(168)
    .default(72)
    .describe('When a staging table that was left behind expires.'),
  maximumBadRecords: z
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .default(10_000)
    .describe('How many rows BigQuery may reject in one load. Beyond that, the destination waits.'),
  maximumBytesBilled: z.int().min(0).default(0).describe('For each statement of a merge. 0 sets no limit.'),
  jobTimeoutSeconds: z
    .int()
    .min(0)
    .max(86_400)
    .default(0)
    .describe('For each load and merge. 0 sets no limit.'),
  batchSeconds: z
    .int()
    .min(1)
    .max(86_400)
    .default(300)
    .describe('How long changes are gathered before they are written.'),
  batchRows: z.int().min(1).default(100_000).describe('A batch of about so many rows is written at once.'),
});
export type BigQueryDestinationSettings = z.infer<typeof BigQueryDestinationSettings>;
