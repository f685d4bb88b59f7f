/** The one place that lists sources and sinks. The configuration, topics, ACLs, the doctor, `serve` and the chart follow from it. */
import type { SinkPlugin } from '../engine/sink.js';
import type { SourcePlugin } from '../engine/source.js';

export const SOURCES: SourcePlugin[] = [
  (await import('../sources/openlineage/plugin.js')).openLineageSource,
  (await import('../sources/dataform/plugin.js')).dataformSource,
  (await import('../sources/bigquery-history/plugin.js')).bigQueryHistorySource,
];

export const SINKS: SinkPlugin[] = [
  (await import('../sinks/blindata/plugin.js')).blindataSink,
  (await import('../sinks/openlineage/plugin.js')).openLineageSink,
  (await import('../sinks/bigquery/plugin.js')).bigQuerySink,
];

/** A dry run reports what it would write to an empty Blindata tenant. */
export { dryRunTenant as dryRunSink } from '../sinks/blindata/local.js';
