/** Who started a BigQuery job, as far as its labels and its id tell. */
import { z } from 'zod';
import type { Job } from './client.js';

/** What the Dataform service puts on the job of an action. Its labels name no location and no release configuration. */
export const ActionLabels = z.object({
  repository: z.string(),
  target: z.string().describe('The labels of the project, the dataset and the name, joined by dots.'),
});
export type ActionLabels = z.infer<typeof ActionLabels>;

const ACTION_LABEL = 'dataform_workflow_execution_action_id';

/** The ids are `dataform-gcp-…` from the service, and `dataform-…` from the command line. */
export function isFromDataform({ id, labels }: Job): boolean {
  return id.startsWith('dataform-') || labels.dataform_repository_id !== undefined;
}

export function actionLabelsOf({ labels }: Job): ActionLabels | undefined {
  const repository = labels.dataform_repository_id;
  const parts = ['database', 'schema', 'name'].map((part) => labels[`${ACTION_LABEL}_${part}`]);
  return repository && parts.every(Boolean)
    ? { repository, target: parts.map((part = '') => asLabel(part)).join('.') }
    : undefined;
}

/** A label holds at most 63 lowercase letters, digits, `_` and `-`. What stands in for any other sign is not documented. */
export function asLabel(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '_')
    .slice(0, 63);
}

export function isScheduledQuery({ id, labels }: Job): boolean {
  return id.startsWith('scheduled_query_') || labels.data_source_id === 'scheduled_query';
}

/** The BigQuery destination labels its own loads and merges. */
export function isOwnExport({ labels }: Job): boolean {
  return labels.application === 'tributary';
}

/** Whether dbt, Airflow or Spark started the job. These can send OpenLineage events of their own. */
export function isFromLineageProducer({ id, labels, work }: Job): boolean {
  const isFromSpark = work?.kind === 'load' && work.sources.some((uri) => uri.includes('/.spark-bigquery-'));
  return isFromSpark || id.startsWith('airflow_') || 'airflow-dag' in labels || 'dbt_invocation_id' in labels;
}
