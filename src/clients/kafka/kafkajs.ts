/**
 * Loads kafkajs, which is no longer maintained, with its patches. Import it from here and nowhere else.
 * Each file in `patches` fixes a fault that no setting avoids. Those in `speed-patches` only save time.
 */
import { createRequire } from 'node:module';
import type * as KafkaJs from 'kafkajs';

// These replace whole modules, so each must come before anything that requires its module.
import './speed-patches/checksum.js';
import './speed-patches/group-by-partition.js';
import './speed-patches/produce-request.js';
import './speed-patches/request-header.js';
import './patches/aborted-transactions.js';
import './patches/decode-fetch.js';

import './patches/codecs.js';
import './patches/commit-metadata.js';
import './patches/debug-variables.js';
import './patches/denied-groups.js';
import './patches/denied-topics.js';
import './patches/failed-rejoin.js';
import './patches/forced-heartbeat.js';
import './patches/idle-timer.js';
import './patches/offset-reset.js';
import './patches/stop-fetchers.js';
import './patches/topic-refusals.js';
import './speed-patches/paced-fetch.js';

export { internal } from './protocol/internals.js';

export const kafkajs = createRequire(import.meta.url)('kafkajs') as typeof KafkaJs;
