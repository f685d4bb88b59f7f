/** kafkajs reads only gzip, with no bound on the result, and a batch in any other codec stops its consumer. */
import { DECOMPRESSORS } from '../protocol/codecs.js';
import { internal } from '../protocol/internals.js';

const { Types, Codecs } = internal<{ Types: Record<string, number>; Codecs: Record<number, () => object> }>(
  'protocol/message/compression',
);
const { compress: gzip } = internal<{ compress: unknown }>('protocol/message/compression/gzip');

for (const [name, decompress] of Object.entries(DECOMPRESSORS))
  Codecs[Types[name] as number] = () => ({ decompress, compress: name === 'GZIP' ? gzip : undefined });
