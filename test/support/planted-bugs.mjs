/**
 * Preloaded into a `tributary` process, this plants the bugs that the file PLANTED_BUGS lists at the moment.
 * Each makes the code in the source folder `in` throw on JSON that includes `on`, or with `kills`, end the process.
 */
import { readFileSync } from 'node:fs';

const { parse, stringify } = JSON;
Error.stackTraceLimit = 30;
// The command is bundled, and only its source maps name the modules.
process.setSourceMapsEnabled(true);

function strike(text, where) {
  if (typeof text !== 'string' || !text.includes('poison')) return;
  for (const bug of parse(readFileSync(process.env.PLANTED_BUGS, 'utf8'))) {
    if (!text.includes(bug.on) || !(bug.kills ? where === 'parse' : where === 'stringify')) continue;
    if (bug.kills) process.kill(process.pid, 'SIGKILL');
    if (new Error().stack.includes(`/${bug.in}`)) throw new TypeError(`A bug in ${bug.in}`);
  }
}

JSON.parse = (text, ...rest) => {
  strike(text, 'parse');
  return parse(text, ...rest);
};
JSON.stringify = (...args) => {
  const text = stringify(...args);
  strike(text, 'stringify');
  return text;
};
