/** A week of BigQuery jobs: a dynamic Dataform script, a scheduled query, and plain reads. */
export const PROJECT = 'shop-analytics';
export const SCRIPT = 'EXECUTE IMMEDIATE (SELECT statement FROM mart.settings)';
export const TABLES = 100;
const COLUMNS = 20;
const PEOPLE = 50;
const READS_PER_SCHEDULED_RUN = 200;
const READS_PER_SCRIPT_RUN = 10_000;
const DAY_MS = 86_400_000;

const ACTION_LABELS = {
  dataform_repository_id: 'bench',
  dataform_workflow_execution_action_id_database: PROJECT,
  dataform_workflow_execution_action_id_schema: 'mart',
  dataform_workflow_execution_action_id_name: 'refresh',
};

/** With 100,000 reads, the scheduled query runs 500 times. The reads are of 2,000 different statements. */
export function addHistory(google, reads) {
  const fields = Array.from({ length: COLUMNS }, (_, column) => `c${column}`);
  for (let table = 0; table < TABLES; table += 1) google.addTable(`${PROJECT}.mart.t${table}`, { fields });
  google.addTable(`${PROJECT}.mart.settings`, { fields: ['statement'] });

  const start = Date.now() - 7 * DAY_MS;
  for (let index = 0; index < reads; index += 1) {
    const createdAt = start + Math.floor((index / reads) * 6.9 * DAY_MS);
    const table = `mart.t${index % TABLES}`;
    const column = `c${Math.floor(index / TABLES) % COLUMNS}`;
    google.addJob({
      project: PROJECT,
      createdAt,
      id: `read_${index}`,
      user: `person${Math.floor(index / 7) % PEOPLE}@example.com`,
      query: `SELECT ${column}, COUNT(*) AS n FROM ${table} WHERE c0 = 'key ${index}' GROUP BY 1 ORDER BY n DESC`,
      referencedTables: [`${PROJECT}.${table}`],
    });
    if (index % READS_PER_SCHEDULED_RUN === 0) {
      const query = `SELECT c1 AS day FROM mart.t0 WHERE c2 > '${new Date(createdAt).toISOString()}'`;
      google.addJob({
        project: PROJECT,
        createdAt,
        id: `scheduled_query_${index}`,
        query,
        destination: `${PROJECT}.mart.daily`,
      });
    }
    if (index % READS_PER_SCRIPT_RUN === 0) {
      const statement = {
        query: 'CREATE OR REPLACE TABLE mart.totals AS SELECT c3 AS total FROM mart.t1',
        statementType: 'CREATE_TABLE_AS_SELECT',
        destination: `${PROJECT}.mart.totals`,
      };
      google.addJob({
        project: PROJECT,
        createdAt,
        id: `dataform-gcp-${index}`,
        labels: ACTION_LABELS,
        query: SCRIPT,
        children: [statement],
      });
    }
  }
}
