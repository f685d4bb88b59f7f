/** The end of `npm run demo -- --keep`. */
import { runConsole } from '../dist/app/console/live.js';
import { freePort, LOOPBACK } from './services/addresses.mjs';

const event = (namespace, name, output) => ({
  eventTime: new Date().toISOString(),
  producer: 'https://example.com/shop-pipelines',
  job: { namespace, name },
  outputs: [output],
});

/** Something to look for: one table is in an ignored namespace, and no definition allows the other's job. */
const GOING_MISSING = [
  event('shop', 'search.index_products', {
    namespace: 'elasticsearch://search.internal:9200',
    name: 'products',
  }),
  event('marketing', 'export_campaigns', {
    namespace: 'bigquery',
    name: 'shop-analytics.marketing.campaigns',
  }),
];

/** Runs the pipeline and the console. Resolves if either ends. */
export async function keepRunning({ pipeline, log, tributary, produce, say, onExit }) {
  await produce(GOING_MISSING);
  const serving = tributary('serve');

  // In this process, so that it can take another port if the usual one is busy.
  const port = await freePort(8470);
  pipeline.config.console = { host: LOOPBACK, port };
  const stop = new AbortController();
  const listening = runConsole(pipeline, { log, signal: stop.signal });
  onExit(() => (stop.abort(), listening.catch(() => undefined)));

  say(`The console is at http://${LOOPBACK}:${port}/`);
  console.error(
    'Search for daily_revenue, or find out why campaigns and products are missing. Ctrl-C stops all.',
  );
  await Promise.race([serving, listening]);
}
