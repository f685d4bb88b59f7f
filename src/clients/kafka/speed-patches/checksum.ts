/** kafkajs computes the checksum of a record batch in JavaScript, a byte at a time. */
import { crc32c } from '@node-rs/crc32';
import { replaceModule } from '../protocol/internals.js';

replaceModule('protocol/recordBatch/crc32C', crc32c);
