import { analyzeSql } from '../../src/index.js';

/** `a b:STRING c[]{d e}`: an INTEGER, a STRING, and an array of STRUCTs. */
export function fields(text) {
  const tokens = text.match(/[^\s{}]+|[{}]/g);
  const list = () => {
    const found = [];
    for (let token = tokens.shift(); token && token !== '}'; token = tokens.shift()) {
      if (token === '{') Object.assign(found.at(-1), { type: 'RECORD', fields: list() });
      else {
        const [name, type = 'INTEGER'] = token.replace('[]', '').split(':');
        found.push({ name, type, ...(token.includes('[]') && { mode: 'REPEATED' }) });
      }
    }
    return found;
  };
  return list();
}

export const SCHEMAS = Object.fromEntries(
  Object.entries({
    t: 'id a b',
    u: 'id c d',
    v: 'id e',
    people: 'id name:STRING home{city:STRING geo{lat lng}} work{town:STRING at{x y}} tags[]:STRING doc:JSON',
    carts: 'id items[]{sku qty parts[]{code}} gifts[]{sku qty parts[]{code}} box{things[]{kind}}',
    dates: 'at:TIMESTAMP day month week offset value zone:STRING',
    Mixed: 'UserID Info{HomeCity}',
    status: 'id status',
    sink: 'x y',
    nest: 'id s{p q}',
    events_20250101: 'old',
    events_20260101: 'kind',
    events_intraday_20260102: 'live',
  }).map(([name, text]) => [`p.d.${name}`, fields(text)]),
);

export const analyze = (sql, input = {}) =>
  analyzeSql({
    sql,
    schemas: SCHEMAS,
    target: 'p.d.out',
    defaultProject: 'p',
    defaultDataset: 'd',
    ...input,
  });

const short = (table) => table.replace(/^p\.d\./, '');

/** Each as `table.column>column`, or `table.column>table:column` if the target is not `out`. */
export function edgesOf({ edges }, kind = 'DIRECT') {
  return edges
    .filter((edge) => edge.kind === kind)
    .map(({ from, to }) => {
      const target = short(to.table) === 'out' ? to.column : `${short(to.table)}:${to.column}`;
      return `${short(from.table)}.${from.column}>${target}`;
    })
    .sort();
}

export const listed = (text) => text.split(/\s+/).filter(Boolean).sort();

export const codesOf = ({ problems }) => [...new Set(problems.map(({ code }) => code))].sort();

/** Lines of `SQL ==> edges`, with `!CODE` for each kind of problem. An indented line continues the one before. */
export function cases([text]) {
  return text
    .trim()
    .split(/\n(?=\S)/)
    .map((entry) => {
      const [sql, expected] = entry.split('==>');
      const words = listed(expected);
      const problems = words.filter((word) => word.startsWith('!')).map((word) => word.slice(1));
      return { sql: sql.trim(), edges: words.filter((word) => !word.startsWith('!')), problems };
    });
}
