/** The metrics that are read off at each scrape. Each is made anew then, so no series outlasts what it is about. */
import { Counter, Gauge } from 'prom-client';
import { type Condition, CONSUMER_STATES } from '../../clients/kafka/consumer-health.js';
import { registry } from '../../runtime/metrics.js';
import { type Definition, isLive } from '../definition.js';
import type { StageInput } from '../progress.js';
import type { RunState } from '../records.js';
import { type Consumer, secondsOf } from './health.js';

const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
  new Gauge({ name, help, labelNames, registers: [registry] });
const recordCounter = (name: string, help: string): Counter =>
  new Counter({ name, help, labelNames: ['stage'], registers: [registry] });

const RECORDS = {
  in: recordCounter('tributary_records_in_total', 'Records handed to the stage.'),
  out: recordCounter('tributary_records_out_total', 'Records that the stage has dealt with and committed.'),
  rejected: recordCounter('tributary_records_rejected_total', 'Records that the stage has rejected.'),
};
const states = gauge('tributary_consumer_state', '1 for the state that the consumer is in.', [
  'stage',
  'state',
]);
const outages = gauge(
  'tributary_consumer_outage_seconds',
  'For how long the consumer has been trying something again.',
  ['stage'],
);
const kafkaUp = gauge('tributary_kafka_up', '1 if Kafka told the lag for this scrape.');
const lags = gauge('tributary_lag', 'Offsets that the stage has yet to commit.', ['stage', 'topic']);
const goodRunAges = gauge(
  'tributary_last_good_run_age_seconds',
  'Since the last run that accepted an event and had no error.',
  ['definition'],
);

export function readConsumers(consumers: readonly (Consumer & Condition)[]): void {
  for (const outcome of ['in', 'out', 'rejected'] as const) {
    RECORDS[outcome].reset();
    for (const { stage, vitals } of consumers) RECORDS[outcome].inc({ stage }, vitals.records[outcome]);
  }
  for (const { stage, state: current, wait } of consumers) {
    for (const state of CONSUMER_STATES) states.set({ stage, state }, Number(state === current));
    outages.set({ stage }, wait?.isOutage ? secondsOf(wait) : 0);
  }
}

/** A lag that Kafka did not tell is left out, rather than shown as it last was. */
export function readLags(told: readonly (StageInput & { lag: number })[]): void {
  kafkaUp.set(Number(told.length > 0));
  lags.reset();
  for (const { stage, topic, lag } of told) lags.set({ stage, topic }, lag);
}

/** A definition that has gone live also has the state of its dry runs, and one that is gone still has its own. */
export function readRunStates(states: readonly RunState[], definitions: readonly Definition[]): void {
  goodRunAges.reset();
  for (const { definition, dryRun, goodAt } of states) {
    const isCurrent = definitions.some((one) => one.name === definition && isLive(one) !== dryRun);
    if (isCurrent && goodAt !== undefined)
      goodRunAges.set({ definition }, Math.max(0, Date.now() - goodAt) / 1000);
  }
}
