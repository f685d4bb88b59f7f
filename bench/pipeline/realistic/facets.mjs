/** The parts of an event that all producers write alike. */
import { JOB_NAMESPACE } from '../estate.mjs';

export const SPEC = 'https://openlineage.io/spec';

export class Facets {
  constructor(producer) {
    this.producer = producer;
  }

  facet(name, body) {
    const schemaURL = `${SPEC}/facets/1-1-0/${name}Facet.json#/$defs/${name}Facet`;
    return { _producer: this.producer, _schemaURL: schemaURL, ...body };
  }

  jobType(integration, jobType) {
    return this.facet('JobTypeJob', { processingType: 'BATCH', integration, jobType });
  }

  engine(name, version) {
    return this.facet('ProcessingEngineRun', { name, version, openlineageAdapterVersion: '1.40.0' });
  }

  parent({ pipeline, parentId }) {
    const parent = { run: { runId: parentId }, job: { namespace: JOB_NAMESPACE, name: pipeline.name } };
    return this.facet('ParentRun', { ...parent, root: parent });
  }

  dataSource(namespace) {
    return this.facet('DatasourceDataset', { name: namespace, uri: namespace });
  }

  schema(fields) {
    return this.facet('SchemaDataset', { fields });
  }

  documentation({ description }) {
    return this.facet('DocumentationDataset', { description });
  }

  statistics(random) {
    return this.facet('OutputStatisticsOutputDataset', {
      rowCount: random.below(1e7),
      size: random.below(1e9),
    });
  }

  error() {
    const stackTrace = 'at com.example.Executor.run(Executor.java:120)\n'.repeat(20);
    const message = 'Connection reset by peer';
    return this.facet('ErrorMessageRun', { message, programmingLanguage: 'JAVA', stackTrace });
  }

  sql({ inputs, lookup, output, order }) {
    const columns = output.fields.slice(0, 4).map(({ name }) => name);
    const tables = [...inputs, lookup].map(({ table }) => table.name).join('\n  natural join ');
    const query = `insert into ${output.name}\nselect ${columns.join(', ')}\nfrom ${tables}${order}`;
    return this.facet('SQLJob', { query });
  }

  /** Each column of the output has one source. `nameOf` gives the name under which the producer sends a table. */
  columnLineage({ inputs, output }, nameOf = ({ table: { namespace, name } }) => ({ namespace, name })) {
    const transformations = [{ type: 'DIRECT', subtype: 'IDENTITY', description: '', masking: false }];
    const fields = output.fields.map(({ name }, index) => {
      const input = inputs[index % inputs.length];
      const field = input.table.fields[index % 3].name;
      return [name, { inputFields: [{ ...nameOf(input), field, transformations }] }];
    });
    return this.facet('ColumnLineageDataset', { fields: Object.fromEntries(fields) });
  }
}
