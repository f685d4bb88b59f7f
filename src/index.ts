export { analyzeSql } from './sql/analyze.js';
export type {
  ColumnEdge,
  ColumnRef,
  Field,
  ProblemCode,
  SqlInput,
  SqlLineage,
  SqlProblem,
} from './sql/common/types.js';
