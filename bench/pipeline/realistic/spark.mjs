/** The events of a Spark application. It writes tables of a lake, which it names by their paths. */
import { Facets } from './facets.mjs';

const facets = new Facets('https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/spark');
const CATALYST = 'org.apache.spark.sql.catalyst';
const COMMANDS = {
  overwrite: 'overwrite_by_expression',
  create: 'execute_create_hive_table_as_select_command',
  merge: 'replace_data',
};

export const spark = {
  producer: facets.producer,
  store: 'hive://metastore.internal:9083',
  /** `create` names its output only on completing. `merge` reads its output, and says so only first and last. */
  styles: { overwrite: 0.5, create: 0.25, merge: 0.25 },
  nameOf: (pipeline, { style, output }) =>
    `${pipeline.name}.${COMMANDS[style]}.${output.name.replace('.', '_')}`,

  ofParent: (run) => ({
    jobFacets: { jobType: facets.jobType('SPARK', 'APPLICATION') },
    runFacets: environment(run),
  }),

  *runsOf(job, run) {
    const { style } = job;
    const inputs = [...job.inputs, job.lookup].map(inputOf);
    const withOutput = style === 'merge' ? [...inputs, inputOf({ table: job.output })] : inputs;
    const output = inputOf({ table: job.output });
    output.facets.columnLineage = facets.columnLineage(job, nameOf);
    output.facets.documentation = facets.documentation(job.output);
    if (style !== 'merge') {
      const lifecycleStateChange = style === 'create' ? 'CREATE' : 'OVERWRITE';
      output.facets.lifecycleStateChange = facets.facet('LifecycleStateChangeDataset', {
        lifecycleStateChange,
      });
    }
    const early = style === 'create' ? [] : [output];
    const written = [{ ...output, outputFacets: { outputStatistics: facets.statistics(run.random) } }];
    const plan = run.pipeline.isVerbose ? logicalPlan(job, run.random) : undefined;
    const event = (eventType, inputs, outputs, more) => ({
      eventType,
      jobFacets: { jobType: facets.jobType('SPARK', 'SQL_JOB'), sql: facets.sql(job) },
      runFacets: { parent: facets.parent(run), 'spark.logicalPlan': plan, ...environment(run), ...more },
      inputs,
      outputs,
    });
    const details = { spark_jobDetails: facets.facet('Run', { jobId: run.random.below(100) }) };
    yield [
      event('START', withOutput, early),
      event('RUNNING', inputs, early, details),
      event('RUNNING', inputs, style === 'create' ? [] : written),
      run.fails
        ? event('FAIL', withOutput, early, { errorMessage: facets.error() })
        : event('COMPLETE', withOutput, written),
    ];
  },
};

function nameOf({ table: { namespace, name } }) {
  if (namespace !== spark.store) return { namespace, name };
  return { namespace: 's3://lake', name: `warehouse/${name.replace('.', '.db/')}` };
}

/** Spark lists only the columns that it reads of a database's table. */
function inputOf({ table, byPathAlone, columnsRead }) {
  const { namespace, name } = nameOf({ table });
  const isInLake = table.namespace === spark.store;
  const identifiers = [{ namespace: table.namespace, name: table.name, type: 'TABLE' }];
  return {
    namespace,
    name,
    facets: {
      dataSource: facets.dataSource(namespace),
      schema: facets.schema(isInLake ? table.fields : table.fields.slice(0, columnsRead)),
      symlinks: isInLake && !byPathAlone ? facets.facet('SymlinksDataset', { identifiers }) : undefined,
    },
  };
}

function environment({ pipeline, parentId }) {
  const properties = { 'spark.master': 'yarn', 'spark.app.name': pipeline.name };
  const applicationId = `application_${parentId.slice(-12)}`;
  return {
    spark_properties: facets.facet('Run', { properties }),
    processing_engine: facets.engine('spark', '3.5.4'),
    spark_applicationDetails: facets.facet('Run', { applicationId, deployMode: 'cluster', userName: 'etl' }),
    'environment-properties': facets.facet('Run', {
      'environment-properties': { cluster: `cluster-${parentId.slice(-6)}`, region: 'europe-west1' },
    }),
  };
}

/** Its expression ids are new in each run. */
function logicalPlan({ inputs, lookup, output }, random) {
  const jvmId = random.uuid(0);
  const attributeOf = ({ name, type }) => [
    {
      class: `${CATALYST}.expressions.AttributeReference`,
      'num-children': 0,
      name,
      dataType: type,
      nullable: true,
      metadata: {},
      exprId: { 'product-class': `${CATALYST}.expressions.ExprId`, id: random.below(5000), jvmId },
      qualifier: [],
    },
  ];
  const nodeOf = (kind, { name, fields }) => ({
    class: `${CATALYST}.plans.logical.${kind}`,
    'num-children': kind === 'Project' ? inputs.length + 1 : 0,
    table: name,
    output: fields.map(attributeOf),
  });
  const relations = [...inputs, lookup].map(({ table }) => nodeOf('LogicalRelation', table));
  return facets.facet('Run', { plan: [nodeOf('Project', output), ...relations] });
}
