import { z } from 'zod';
import { redact } from './redact.js';

interface GapKind {
  /** What it makes of the run's status. */
  status: 'WARNING' | 'ERROR';
  meaning: string;
  remedy: string;
}

const warning = (meaning: string, remedy: string): GapKind => ({ status: 'WARNING', meaning, remedy });
const error = (meaning: string, remedy: string): GapKind => ({ status: 'ERROR', meaning, remedy });

/** Every reason for which the catalog can hold less than the events said. */
export const GAPS = {
  EMPTY_RECORD: warning(
    'A record has no value. It is rejected.',
    'Find the producer that writes empty records or tombstones to this topic.',
  ),
  INVALID_JSON: warning(
    'A record is not JSON in UTF-8. It is rejected.',
    'Make the producer write one JSON event per record; in Java, use StringSerializer.',
  ),
  INVALID_EVENT: warning(
    'A record is JSON but lacks a time, or a job or dataset. It is rejected.',
    'Send an OpenLineage event with an ISO 8601 eventTime and a named job or dataset.',
  ),
  EVENT_TOO_LARGE: warning(
    'An event is over a limit on its bytes, its JSON values or what it states. It is rejected.',
    "Switch off the producer's large facets, such as spark.logicalPlan, or split the job.",
  ),
  EVENT_TOO_DEEP: warning(
    'An event is over the nesting limit. It is rejected.',
    "Switch off the producer's deeply nested facets, such as spark.logicalPlan.",
  ),
  TEXT_SHORTENED: warning(
    'A text is too long to be stored whole. Its start is kept.',
    'Nothing, if the start is enough. The source topic still has the whole text.',
  ),
  FUTURE_EVENT: warning(
    'An event is dated over a day after it was sent, and would outrank all others. It is rejected.',
    "Correct the producer's clock or time zone.",
  ),
  OWN_EVENT: warning(
    'This deployment exported the event itself. It is rejected, and is no dead letter.',
    'Keep what a destination gets from coming back to the topics or the endpoint that Tributary reads.',
  ),
  JOB_NAMESPACE_NOT_ALLOWED: warning(
    'No definition that the event reached allows its job namespace. It is rejected.',
    'If another definition has the namespace, send to that one. Else add it to allowedJobNamespaces, restart serve, and run: tributary dead-letters retry',
  ),
  INVALID_JOB_NAMESPACE: warning(
    'The job namespace has a vertical bar or over 200 characters. The event is rejected.',
    'Give the producer a namespace of at most 200 characters with no vertical bar.',
  ),
  INVALID_DATASET: warning(
    'A dataset has no usable namespace or name. The rest of the event counts.',
    'Make the producer give the dataset both a namespace and a name.',
  ),
  INVALID_FACET: warning(
    'A facet, or an entry of it, is malformed. The rest of the event counts.',
    "Correct the facet, or upgrade the producer's OpenLineage integration.",
  ),
  DUPLICATE_FIELD: warning(
    'A schema lists a column twice. The first counts.',
    'Give the columns distinct names in the job that writes the dataset.',
  ),
  IGNORED_NAMESPACE: warning(
    'A dataset is in an ignored namespace, and is left out with its flows.',
    'Nothing, if that is intended. Otherwise set ignoredNamespaces without it, restart serve, and run: tributary replay --from source',
  ),
  NAMES_MULTIPLYING: warning(
    "A namespace, or a job's lineage, keeps getting new names that differ only in a date or an id.",
    'Cut the changing part with nameRewrites, or leave them out with ignoredJobs or ignoredDatasets.',
  ),
  FOREIGN_JOB: warning(
    "A lineage facet names a job outside the definition's namespaces. That edge is left out.",
    "Add the other job's namespace to this definition's allowedJobNamespaces, restart serve, and run: tributary replay --from source",
  ),
  UNMAPPED_NAMESPACE: warning(
    'A dataset namespace has no System, and its policy forbids creating one.',
    'Give its System the property openLineageNamespace, or add a namespaceMappings entry.',
  ),
  MAPPED_SYSTEM_NOT_FOUND: warning(
    'A namespaceMappings entry names a System that does not exist, and is skipped.',
    'Correct the entry or create the System. The datasets then move to it.',
  ),
  ENTITY_NOT_FOUND: warning(
    "A dataset is not in its System, and the System's policy forbids creating entities.",
    'Crawl the table, or set entityCreation to true in its systemPolicies entry.',
  ),
  JOB_SYSTEM_NOT_SHARED: warning(
    'A jobSystems rule names a System that holds no OpenLineage jobs. The jobs go to openLineageSystem.',
    'Set shared to true on the rule, or name another System.',
  ),
  JOB_SYSTEM_NOT_FOUND: warning(
    'A jobSystems rule names a System that is missing and may not be created. The jobs go to openLineageSystem.',
    "Create the System, correct the rule, or set the rule's creation to IF_MISSING.",
  ),
  SHARED_SYSTEM_DOWNGRADED: warning(
    'CUTOFF is treated as DAYS, because others may use the System too.',
    'Use DAYS; CUTOFF needs a System that this definition created and one job namespace without *.',
  ),
  AMBIGUOUS_DATABASE: warning(
    'Tables of two databases match one crawled table. Both are left out, unless a mapping names one.',
    'In namespaceMappings, map the crawled database to this System with the key database, and the other to another System.',
  ),
  FLOW_END_MISSING: warning(
    'A flow is left out because one of its ends is not in Blindata.',
    'Resolve the gap reported for that table, then run: tributary replay --from catalog',
  ),
  CHECK_TARGET_MISSING: warning(
    'Quality results are left out because their table is not in Blindata.',
    'Resolve the gap reported for that table, then run: tributary replay --from catalog',
  ),
  METRIC_TOO_LARGE: warning(
    'Blindata holds no metric beyond 32 bits. That result is left out, and the others are written.',
    'Nothing. The results topic and the destinations have the true value.',
  ),
  INCOMPLETE_BATCH: warning(
    'A batch was closed before all its events had arrived.',
    'Send the whole batch again.',
  ),
  LATE_EVENT: warning(
    'An event waited in its topic for longer than maxEventAgeDays. It is processed all the same.',
    'Nothing, if history is being read. Otherwise add consumers.',
  ),
  SNAPSHOT_NOT_APPLIED: warning(
    'A batch is no proof of what is gone: an event of it was rejected or missing, or it is older than the last. Nothing is removed.',
    'Correct the events, and send the newest snapshot again.',
  ),
  HISTORY_INCOMPLETE: warning(
    'The source topics no longer hold all of their history, so the replay added what it found and removed nothing.',
    'To take out what a new rule leaves out, run: tributary removals withdraw',
  ),
  REMOVAL_LIMIT_EXCEEDED: warning(
    'The run would remove more than the cap allows, or its input is empty, so nothing is removed.',
    'Read the held removals with tributary removals list, then run: tributary removals approve RUN',
  ),
  PROJECT_UNREADABLE: warning(
    'The Dataform locations of a project could not be listed. Nothing of it is read.',
    'Check the project id, enable the Dataform API, and grant roles/dataform.viewer. Or name the locations.',
  ),
  LOCATION_UNREADABLE: warning(
    'The repositories of a location could not be listed, or not all of them.',
    'Check that the location is a Dataform region, and grant roles/dataform.viewer. An unreachable location may answer next time.',
  ),
  REPOSITORY_UNREADABLE: warning(
    "A repository's release configurations or a compilation could not be read.",
    'Grant roles/dataform.viewer on the repository. After throttling, raise limits.retryMaxAttempts.',
  ),
  NO_COMPILATION_RESULT: warning(
    'An environment has no compilation to read. The other environments of its repository are still read.',
    'Compile the release configuration in Dataform, or leave it out with environments.releaseConfigs.',
  ),
  COMPILATION_ERRORS: warning(
    'A compilation has errors. The actions that it has are published, and nothing of the environment is removed.',
    'Correct the project, and compile it again.',
  ),
  METADATA_UNAVAILABLE: warning(
    "BigQuery did not give a table's columns. They come from Blindata or from the SQL, if at all.",
    'Check that the table exists, and grant roles/bigquery.metadataViewer on its dataset.',
  ),
  LINEAGE_INCOMPLETE: warning(
    'The SQL of an action or a BigQuery job could not be followed everywhere. The lineage that is certain is published.',
    'Mostly a * over a table whose columns are unknown: give the job access to BigQuery. See docs/reference/sql.md for the codes.',
  ),
  RUNS_UNREADABLE: warning(
    'Workflow invocations could not be read, so assertion results are missing. The next crawl tries again.',
    'Grant roles/dataform.viewer. After throttling, lower limits.invocationRequestsPerMinute.',
  ),
  RUNS_LIMITED: warning(
    'There are more new workflow invocations than one crawl may read. The newest are read.',
    'Crawl more often, or raise the limit that the message names.',
  ),
  ASSERTION_NOT_EVALUATED: warning(
    'The query of an assertion failed, so the data went unchecked. The check gets a failed result.',
    "Read the action's error in Dataform.",
  ),
  JOBS_UNREADABLE: warning(
    'The BigQuery jobs of a project could not be listed, or not all of them. The next crawl starts at the same mark.',
    'Check the project id, and grant roles/bigquery.resourceViewer on it. After throttling, lower limits.requestsPerMinute.',
  ),
  INVALID_JOB: warning(
    "BigQuery listed a job that is not in the form of Google's contract. It is left out.",
    'Report it as a bug, unless a proxy changes the replies.',
  ),
  REPOSITORY_NOT_CRAWLED: warning(
    'BigQuery ran actions of a Dataform repository that is not in the catalog. They count only as reads.',
    'Crawl the repository with a DATAFORM job. The next crawl of the history then matches their last runs.',
  ),
  QUERY_BUCKET_REFUSED: warning(
    'Blindata refused a query bucket or a statement. The flows were written all the same.',
    "Check the rights of the connection's user, or override the bucket routes with the connection's wire key.",
  ),
  PINNED_SYSTEM_NOT_FOUND: error(
    'A systemUuid in systems.projectSystems is not known to Blindata. The crawl stops.',
    'Correct the uuid, or give a systemName instead.',
  ),
  GOOGLE_SIGN_IN_FAILED: error(
    'The Google Cloud connection gave no token. The crawl stops.',
    'Check the key or the default credentials. Impersonation needs roles/iam.serviceAccountTokenCreator.',
  ),
  WRITE_REFUSED: error(
    'Blindata refused an object. The others were written.',
    "Check the message and the rights of the connection's user, then run: tributary dead-letters retry",
  ),
  WRITE_FAILED: error(
    'Blindata keeps failing on one object while it takes others. The object is set aside, and tried again by itself.',
    "Read the message and Blindata's log. Once the cause is mended, wait or run: tributary dead-letters retry",
  ),
  ROWS_DISCARDED: error(
    'Blindata accepted an upload but dropped rows of it.',
    "Check the message and the rights of the connection's user, then run: tributary dead-letters retry",
  ),
  EXPORT_REFUSED: error(
    'A destination refused an event or a row for good. The others were written.',
    'Mend what the message names, then run: tributary dead-letters retry --code EXPORT_REFUSED',
  ),
  EXPORT_FAILED: error(
    'A destination keeps failing on one event or row while it takes others. It is set aside, and tried again by itself.',
    "Read the message and the destination's log. Once the cause is mended, wait or run: tributary dead-letters retry",
  ),
  PROCESSING_FAILED: error(
    'A fault in Tributary keeps one record from being processed. It is set aside, and tried again by itself.',
    'Report the message as a bug. After an upgrade, wait or run: tributary dead-letters retry',
  ),
  OFFSETS_LOST: error(
    'Kafka deleted records before they were read.',
    "Raise the topic's retention or add consumers, and send the lost events again.",
  ),
  UNREADABLE_RECORD: error(
    "A record on one of Tributary's own topics is not in its format.",
    'Stop whatever else writes to that topic.',
  ),
  UNREADABLE_BATCH: error(
    'A Kafka record batch is corrupt, or expands beyond the limit. All its events count as one, which is rejected.',
    'Have the producer send the events again, in smaller batches. The dead letter holds the raw batch, so a retry does not help.',
  ),
} satisfies Record<string, GapKind>;

export type GapCode = keyof typeof GAPS;
export const GapCode = z.enum(Object.keys(GAPS) as [GapCode, ...GapCode[]]);

export const Gap = z.object({ code: GapCode, subject: z.string(), message: z.string() });
export type Gap = z.infer<typeof Gap>;

/** The only way to make a gap, so that none carries a secret or a flood of text. */
export function gap(code: GapCode, subject: string, message: string): Gap {
  return { code, subject: excerpt(subject, 300), message: excerpt(message, 500) };
}

/** Redacts a little past the cut, so that a secret which straddles it is still recognized. */
export function excerpt(text: string, maxLength: number): string {
  const safe = redact(text.slice(0, maxLength + 8192));
  return safe.length > maxLength ? `${safe.slice(0, maxLength - 1).toWellFormed()}…` : safe;
}
