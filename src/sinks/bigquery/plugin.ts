import { batchSink } from '../../engine/export/batch-sink.js';
import { UsageError } from '../../runtime/errors.js';
import { BigQueryDestinationSettings } from './settings.js';

export const bigQuerySink = batchSink({
  type: 'BIGQUERY',
  settings: BigQueryDestinationSettings,
  takesReports: true,

  *problems({ connectionName, project, dataset }, { googleConnections }, earlier) {
    if (!googleConnections.some(({ name }) => name === connectionName))
      yield {
        path: ['connectionName'],
        rule: `names ${connectionName}, which is not a GOOGLE_CLOUD connection`,
      };
    const rival = earlier.find((one) => one.project === project && one.dataset === dataset);
    if (rival)
      yield {
        path: ['dataset'],
        rule: `is that of ${rival.name}, and each would overwrite the other's rows`,
      };
  },

  async open(settings, { googleConnections }, deployment) {
    const connection = googleConnections.find(({ name }) => name === settings.connectionName);
    if (!connection) throw new UsageError(`There is no GOOGLE_CLOUD connection ${settings.connectionName}`);
    const { BigQueryDestination } = await import('./destination.js');
    return new BigQueryDestination(settings, connection, deployment);
  },
});
