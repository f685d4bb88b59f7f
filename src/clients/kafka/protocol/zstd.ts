import { ZSTDDecoder } from 'zstddec/stream';

interface Instantiated {
  module: object;
  instance: object;
}
declare const WebAssembly: { Instance: new (module: object, imports: object) => object };

const SMALLEST_FRAME_BYTES = 8;

let compiled: object;

const decoder = new ZSTDDecoder();
/** Makes the library work in this instance, and look at its memory afresh. */
const adopt = decoder._init.bind(decoder) as (instantiated: Instantiated) => void;
decoder._init = (instantiated: Instantiated): void => {
  compiled = instantiated.module;
  adopt(instantiated);
};
await decoder.init();

/** Yields the content in small parts, so that the caller can stop at any size. */
export function* unzstd(compressed: Buffer): Generator<Uint8Array> {
  let [idleTurns, isFinished] = [0, false];
  try {
    for (const part of decoder.decodeStreaming([compressed])) {
      if (part.length > 0) yield part;
      // On an error the decoder yields nothing for ever. Sound input does so at most once per frame.
      else if (++idleTurns > compressed.length / SMALLEST_FRAME_BYTES)
        throw new Error('it is not valid zstd');
    }
    isFinished = true;
  } finally {
    if (!isFinished) replaceInstance();
  }
}

/** A stream that is abandoned never frees its memory, which goes only with the whole instance. */
function replaceInstance(): void {
  const refresh = (): void => adopt({ module: compiled, instance });
  const instance = new WebAssembly.Instance(compiled, { env: { emscripten_notify_memory_growth: refresh } });
  refresh();
}
