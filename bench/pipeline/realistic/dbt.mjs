/** The events of a dbt project: its models, and the tests of half of them. */
import { Facets } from './facets.mjs';

const facets = new Facets('https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/dbt');
const ASSERTIONS = ['unique', 'not_null', 'accepted_values'];
const SHARE_OF_FAILED_ASSERTIONS = 0.02;

export const dbt = {
  producer: facets.producer,
  store: 'snowflake://acme-prod',
  styles: { tested: 0.5, untested: 0.5 },
  nameOf: (pipeline, { output }) => output.name.replace(/\w+$/, `${pipeline.name}.$&`),

  ofParent: (run) => ({
    jobFacets: { jobType: facets.jobType('DBT', 'JOB') },
    runFacets: environment(run),
  }),

  *runsOf(job, run) {
    // A project that does not generate its docs has no schemas, so only column lineage names its columns.
    const datasetOf = ({ namespace, name, fields }) => ({
      namespace,
      name,
      facets: {
        dataSource: facets.dataSource(namespace),
        schema: run.pipeline.isVerbose ? facets.schema(fields) : undefined,
      },
    });
    const output = datasetOf(job.output);
    output.facets.columnLineage = facets.columnLineage(job);
    output.facets.documentation = facets.documentation(job.output);
    const runFacets = { ...environment(run), parent: facets.parent(run) };
    const start = {
      eventType: 'START',
      jobFacets: { jobType: facets.jobType('DBT', 'MODEL'), sql: facets.sql(job) },
      runFacets,
      inputs: [...job.inputs, job.lookup].map(({ table }) => datasetOf(table)),
      outputs: [output],
    };
    if (run.fails) {
      yield [start, { ...start, eventType: 'FAIL', outputs: [] }];
      return;
    }
    const outputs = [{ ...output, outputFacets: { outputStatistics: facets.statistics(run.random) } }];
    yield [start, { ...start, eventType: 'COMPLETE', outputs }];
    if (job.style === 'tested') yield testOf(job, runFacets, run);
  },
};

function testOf({ name: model, output: { namespace, name, fields } }, runFacets, { random, mayFail }) {
  const assertions = ASSERTIONS.map((assertion, index) => ({
    assertion,
    column: fields[index].name,
    success: !(mayFail && random.chance(SHARE_OF_FAILED_ASSERTIONS)),
  }));
  const results = { dataQualityAssertions: facets.facet('DataQualityAssertionsDataset', { assertions }) };
  return ['START', 'COMPLETE'].map((eventType) => ({
    eventType,
    name: `${model}.test`,
    jobFacets: { jobType: facets.jobType('DBT', 'TEST') },
    runFacets,
    inputs: [{ namespace, name, facets: results, inputFacets: results }],
  }));
}

function environment({ pipeline, parentId }) {
  return {
    dbt_version: facets.facet('DbtVersionRun', { version: '1.9.2' }),
    processing_engine: facets.engine('dbt', '1.9.2'),
    dbt_run: facets.facet('DbtRunRun', { invocation_id: parentId, project_name: pipeline.name }),
  };
}
