/** What every caller of BigQuery's REST API needs. */
import { segment, Service, type Session } from './service.js';

export interface DatasetName {
  project: string;
  dataset: string;
}

export function bigQueryService(session: Session): Service {
  return new Service('BigQuery', 'https://bigquery.googleapis.com/bigquery/v2', session);
}

export function datasetPath({ project, dataset }: DatasetName): string {
  return `projects/${segment(project)}/datasets/${segment(dataset)}`;
}
