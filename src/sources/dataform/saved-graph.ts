import { UsageError } from '../../runtime/errors.js';
import { excessIn, MAX_EVENT_DEPTH, MAX_EVENT_VALUES } from '../../model/json-limits.js';
import type { Piece } from '../../model/split-json.js';
import { ACTION_LISTS } from './analysis/compiled-action.js';
import { isCompiledGraph } from './analysis/compiled-graph.js';

const GRAPH_KEYS = [...ACTION_LISTS, 'projectConfig', 'graphErrors', 'targets', 'tests'];
const GRAPH_OPENING = new RegExp(`^\\{\\s*"(?:${GRAPH_KEYS.join('|')})"\\s*:`);

const opensAsGraph = ({ bytes }: Piece): boolean => GRAPH_OPENING.test(bytes.toString('latin1', 0, 80));
const mayBeEvent = ({ bytes }: Piece): boolean => bytes.includes('"eventTime"');

/** The compiled graph among the pieces of a file, whose others are then log lines. Events are not parsed. */
export function graphAmong(pieces: readonly Piece[], name: string): unknown {
  const graphs = new Map<Piece, unknown>();
  for (const piece of pieces) {
    if (!opensAsGraph(piece) && (mayBeEvent(piece) || !piece.bytes.includes('"projectConfig"'))) continue;
    const text = piece.bytes.toString();
    if (excessIn(text)) {
      if (!opensAsGraph(piece) || mayBeEvent(piece)) continue;
      throw new UsageError(
        `The Dataform graph in ${name} has more than ${MAX_EVENT_VALUES} values or ${MAX_EVENT_DEPTH} levels`,
      );
    }
    try {
      const json: unknown = JSON.parse(text);
      if (isCompiledGraph(json)) graphs.set(piece, json);
    } catch {
      if (!opensAsGraph(piece) || pieces.some((other) => other !== piece && mayBeEvent(other))) continue;
      throw new UsageError(
        `The Dataform graph in ${name} is cut short or damaged. Save it again: dataform compile --json > FILE`,
      );
    }
  }
  if (graphs.size > 1)
    throw new UsageError(`There are several Dataform graphs in ${name}. Give each a file.`);
  if (graphs.size === 1 && pieces.some((piece) => !graphs.has(piece) && mayBeEvent(piece)))
    throw new UsageError(
      `There are both events and a Dataform graph in ${name}. Give the graph its own file.`,
    );
  return [...graphs.values()][0];
}
