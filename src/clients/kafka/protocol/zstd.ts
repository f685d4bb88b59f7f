import { ZSTDDecoder } from 'zstddec/stream';

interface Instantiated {
  module: object;
  instance: object;
}
declare const WebAssembly: { Instance: new (module: object, imports: object) => object };

const SMALLEST_FRAME_BYTES = 8;

let compiled: object;

const decoder = new ZSTDDecoder();
/** Points the library at a WebAssembly instance, and at that instance's current memory. */
const adopt = decoder._init.bind(decoder) as (instantiated: Instantiated) => void;
decoder._init = (instantiated: Instantiated): void => {
  compiled = instantiated.module;
  adopt(instantiated);
};
await decoder.init();

/** Yields the content in small parts, so that the caller can stop at any size. */
export function* unzstd(compressed: Buffer): Generator<Uint8Array> {
  let idleTurns = 0;
  let isFinished = false;
  try {
    for (const part of decoder.decodeStreaming([compressed])) {
      if (part.length > 0) yield part;
      // After an error the decoder yields empty parts for ever. Valid input yields at most one per frame.
      else if (++idleTurns > compressed.length / SMALLEST_FRAME_BYTES)
        throw new Error('it is not valid zstd');
    }
    isFinished = true;
  } finally {
    if (!isFinished) replaceInstance();
  }
}

/** The library never frees the memory of an abandoned stream, so the whole WebAssembly instance is replaced. */
function replaceInstance(): void {
  const refresh = (): void => adopt({ module: compiled, instance });
  const instance = new WebAssembly.Instance(compiled, { env: { emscripten_notify_memory_growth: refresh } });
  refresh();
}
