/** The one place that lists sources and sinks. The configuration, topics, ACLs, the doctor, `serve` and the chart follow from it. */
import type { SinkPlugin } from '../engine/sink.js';
import type { SourcePlugin } from '../engine/source.js';
import { bigQuerySink } from '../sinks/bigquery/plugin.js';
import { blindataSink } from '../sinks/blindata/plugin.js';
import { openLineageSink } from '../sinks/openlineage/plugin.js';
import { dataformSource } from '../sources/dataform/plugin.js';
import { openLineageSource } from '../sources/openlineage/plugin.js';

export const SOURCES: SourcePlugin[] = [openLineageSource, dataformSource];

export const SINKS: SinkPlugin[] = [blindataSink, openLineageSink, bigQuerySink];

/** A dry run reports what it would write to an empty Blindata tenant. */
export { dryRunTenant as dryRunSink } from '../sinks/blindata/local.js';
