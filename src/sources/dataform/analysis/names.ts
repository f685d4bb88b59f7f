/** The canonical names of what a crawl speaks of. Tables are named as OpenLineage names them, so the two meet. */
import { type Environment, namespaceOf } from '../../../model/environment.js';
import { datasetName } from '../../../model/names/dataset-name.js';
import { type Ref, storable } from '../../../model/ref.js';
import { withoutDateShard } from '../../../model/names/noise.js';
import { partsOf } from './action.js';

export function actionRef(environment: Environment, target: string): Ref {
  return { type: 'job', namespace: namespaceOf(environment), name: storable(target) };
}

/** Date shards are one table, `name_*`. */
export function tableRef(table: string): Ref {
  const name = withoutDateShard(table);
  return datasetName('bigquery', name)?.ref ?? { type: 'dataset', namespace: 'bigquery', name };
}

/** BigQuery's own views and names that lack a part are nothing to catalog. */
export function isTable(name: string): boolean {
  const { project, dataset, name: table } = partsOf(name);
  return Boolean(project && dataset && table) && !/\.(?:INFORMATION_SCHEMA\.|__TABLES\w*__$)/i.test(name);
}
