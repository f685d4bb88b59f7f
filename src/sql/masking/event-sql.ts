/** Masks SQL that an event brings. Only what is known to be harmless stays, whatever the dialect. */
import { MASK } from '../../model/redact.js';
import { outline } from './outline.js';
import { maskQuery } from './query.js';
import { type Lexeme, partsOf } from './statements.js';
import { certainTokens, type Token } from './tokens.js';

const MOST_PASSES = 4;
/** A template that only names a variable, a model or a source, or that only branches. */
const PLAIN_TEMPLATE =
  /^(?:\$\{(?:\w+:)?[\w.]+\}|\{\{[\s\w.|()]*\}\}|\{\{ ?(?:ref|source)\((?:['"]\w+['"](?:, ?)?){1,2}\) ?\}\}|\{%-? ?(?:if|elif|else|end|for)[\s\w.(),-]*%\})$/;

/** Masking the result again changes nothing, so an exported catalog is read back as it was. */
export function maskSql(sql: string): string {
  let current = sql;
  // In text that is not valid SQL, a mask can change how its neighbours are read.
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const next = maskOnce(current);
    if (next === current) return next;
    current = next;
  }
  return MASK;
}

function maskOnce(sql: string): string {
  const { tokens, isWhole } = certainTokens(sql);
  if (!isWhole) tokens.push({ kind: 'symbol', text: MASK });
  let output = '';
  let statement: Lexeme[] = [];
  let lead = '';
  for (const token of tokens) {
    const { kind } = token;
    const text = shown(token);
    const isAside = kind === 'template' && (statement.length === 0 || text.startsWith('{%'));
    if (kind === 'space' || kind === 'comment' || isAside) {
      lead += text;
      continue;
    }
    if (text === ';') {
      output += maskStatement(statement) + lead + text;
      statement = [];
    } else {
      const key = kind === 'word' || kind === 'symbol' ? text.toUpperCase() : kind;
      statement.push({ kind, text, key, lead });
    }
    lead = '';
  }
  return output + maskStatement(statement) + lead;
}

function maskStatement(statement: Lexeme[]): string {
  const parts = Array.from(partsOf(statement), ({ isQuery, lexemes }, index) =>
    isQuery ? maskQuery(lexemes) : outline(lexemes, index === 0),
  );
  return parts.join('');
}

/** Comments and templates are masked wherever they stand. */
function shown({ kind, text }: Token): string {
  if (kind !== 'comment' && (kind !== 'template' || PLAIN_TEMPLATE.test(text))) return text;
  const opening = text.startsWith('#') ? '#' : text.slice(0, 2);
  const closing = { '/*': ' */', '{#': ' #}', '{{': ' }}', '{%': ' %}', '${': ' }' }[opening] ?? '';
  return `${opening} ${MASK}${closing}`;
}
