/** Masks the literals of a query, except those whose position and form show them to be harmless. */
import { endsAsSecretName, isSecretName, looksRandom, redact } from '../../model/redact.js';
import { type Lexeme, masked, setOf } from './statements.js';
import { contentOf } from './tokens.js';

/** One item of a list, or one side of an AND or OR. If any name in it stands for a secret, no literal in it stays. */
interface Term {
  outer?: Term;
  namesSecret: boolean;
}

/** A pair of brackets, a CASE, or the whole query. */
interface Group {
  role: 'plain' | 'case' | 'in list' | 'format call' | 'known call' | 'unknown call';
  clause: string;
  term: Term;
  hasComparison: boolean;
  namesSecret: boolean;
  isInBetween: boolean;
}

/** Where a lexeme stands. */
interface Place extends Pick<Group, 'role' | 'clause' | 'term'> {
  isOperand: boolean;
}

/** The clauses in which `=` compares. In the others it assigns a value or sets an option. */
const COMPARING_CLAUSES = setOf('BY HAVING ON PARTITION PREWHERE QUALIFY SELECT WHEN WHERE');
const OTHER_CLAUSES = setOf('FROM FUNCTION INSERT INTO JOIN LIMIT SET UPDATE USING VALUE VALUES');
const COMPARISONS = setOf('= == <> != < <= > >= <=> ~ ~* !~ !~* BETWEEN ILIKE LIKE REGEXP RLIKE');
const BEFORE_HARMLESS = setOf('-> ->> #> #>> COLLATE DATE DATETIME ESCAPE INTERVAL TIME TIMESTAMP ZONE');
const BEFORE_NAME = setOf('. AS FROM INTO JOIN TABLE UPDATE');
const BEFORE_VALUE = setOf('|| + : := => ELSE THEN');
/** A bracket after one of these words does not start a function call. */
const NO_FUNCTIONS = setOf(
  'ALL AND ANY AS DISTINCT ELSE EXCEPT EXISTS FILTER NOT OR OVER PIVOT THEN UNION UNPIVOT',
);
/** Functions whose literals are units, formats and JSON paths. */
const FORMAT_FUNCTIONS = setOf(`
  CONVERT_TIMEZONE DATEADD DATEDIFF DATE_ADD DATE_DIFF DATE_FORMAT DATE_PART DATE_TRUNC FORMAT_DATE
  FORMAT_TIMESTAMP GET_JSON_OBJECT JSON_EXTRACT JSON_EXTRACT_SCALAR JSON_QUERY JSON_VALUE PARSE_DATE
  PARSE_TIMESTAMP STRFTIME STRPTIME TO_CHAR TO_DATE TO_TIMESTAMP`);
/** Functions that take no options. `=` in their arguments compares, and their first argument is taken for a column. */
const KNOWN_FUNCTIONS = setOf(`
  ABS AVG BOOL_AND BOOL_OR CAST COALESCE COUNT COUNTIF COUNT_IF DATE IF IFF IFNULL IIF LENGTH LOGICAL_AND LOGICAL_OR
  LOWER MAX MIN NULLIF NVL ROUND SUM SUMIF TRIM UPPER`);

const SIGNS_OR_DATE = /^(?:[^\p{L}\p{N}]{0,3}|\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]{5,21})?)$/u;
/** A plain value has no quote, escape or line break, and no part of a URL, a login or a connection string. */
const PLAIN_VALUE = /^(?=[^'"`\\=\n]{0,64}$)(?!.*:\/|.*:.*@|bearer |basic \S{12})/i;
const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_ $%()-]{0,127}$/u;

export function maskQuery(lexemes: Lexeme[]): string {
  const places = placesOf(lexemes);
  const keyAt = (index: number): string => lexemes[index]?.key ?? '';
  const isSurelyName = (index: number): boolean =>
    BEFORE_NAME.has(keyAt(index - 1)) || keyAt(index + 1) === '.';
  // If a query puts a table or an alias in double quotes, its dialect uses them only for names.
  const quotesNames = lexemes.some(({ kind }, index) => kind === 'quoted' && isSurelyName(index));
  // A dialect that has backticks for names has strings in double quotes.
  const hasBackticks = lexemes.some(({ kind }) => kind === 'backticked');
  const namesSecret = places.some(({ term }) => term.namesSecret);

  const isHarmlessValue = (lexeme: Lexeme, index: number, { role, term, isOperand }: Place): boolean => {
    const content = contentOf(lexeme);
    if (content === '') return true;
    if (term.namesSecret || !PLAIN_VALUE.test(content) || lexeme.text.startsWith('$')) return false;
    const isWellPlaced = isOperand || role === 'format call' || BEFORE_HARMLESS.has(keyAt(index - 1));
    return (
      SIGNS_OR_DATE.test(content) || (isWellPlaced && !looksRandom(content) && redact(content) === content)
    );
  };

  const isQuotedName = (lexeme: Lexeme, index: number, { role, clause, term }: Place): boolean => {
    const content = contentOf(lexeme);
    if (isSurelyName(index)) return redact(content) === content;
    if (hasBackticks || !PLAIN_NAME.test(content) || looksRandom(content)) return false;
    const previous = keyAt(index - 1);
    const isArgument = role === 'known call' ? previous === ',' : role !== 'plain' && role !== 'case';
    const mayBeValue =
      isArgument || clause.startsWith('VALUE') || COMPARISONS.has(previous) || BEFORE_VALUE.has(previous);
    if (mayBeValue) return quotesNames && !term.namesSecret;
    return !term.namesSecret || isSecretName(content);
  };

  const isHarmlessWord = ({ text }: Lexeme, index: number, { role, clause, term }: Place): boolean => {
    if (/^0x\w{9}/i.test(text)) return false;
    if (/^\d{4}/.test(text)) return !term.namesSecret && !(namesSecret && clause.startsWith('VALUE'));
    if (!term.namesSecret || isSurelyName(index) || keyAt(index + 1) === '(') return true;
    // A secret can be unquoted: as an option of a table function, or where a template has inserted it.
    const isOption = role === 'unknown call' && ['=', '=>', ':='].includes(keyAt(index - 1));
    return !isOption && !looksRandom(text);
  };

  const isKept = (lexeme: Lexeme, index: number, place: Place): boolean => {
    const { kind, text } = lexeme;
    if (kind === 'string') return isHarmlessValue(lexeme, index, place);
    if (kind === 'quoted') return isQuotedName(lexeme, index, place) || isHarmlessValue(lexeme, index, place);
    if (kind === 'backticked') return redact(text) === text;
    return kind !== 'word' || isHarmlessWord(lexeme, index, place);
  };
  return lexemes
    .map(
      (lexeme, index) =>
        lexeme.lead + (isKept(lexeme, index, places[index] as Place) ? lexeme.text : masked(lexeme)),
    )
    .join('');
}

function placesOf(lexemes: Lexeme[]): Place[] {
  const terms: Term[] = [];
  const newTerm = (outer?: Term): Term => {
    const term = { outer, namesSecret: false };
    terms.push(term);
    return term;
  };
  const newGroup = (role: Group['role'], clause: string, outer?: Term): Group => ({
    role,
    clause,
    term: newTerm(outer),
    hasComparison: false,
    namesSecret: false,
    isInBetween: false,
  });
  const outerGroups: Group[] = [];
  let group = newGroup('plain', '');
  let namesSecretSetting = false;
  const noteSecret = (): void => {
    group.namesSecret = true;
    group.term.namesSecret = true;
  };

  const places = lexemes.map((lexeme, index): Place => {
    const { key, kind, text } = lexeme;
    const previous = lexemes[index - 1];
    const { role, clause, term } = group;
    const place = { role, clause, term, isOperand: isOperand(lexemes, index, group) };
    // In `config['token'] = …` the string is a name. In `event = 'token_sent'` it is not.
    const isValue = kind === 'string' && place.isOperand && !BEFORE_HARMLESS.has(previous?.key ?? '');
    if (kind !== 'symbol' && !isValue && isSecretName(text)) noteSecret();
    // A query on a table of settings names the secret in a string: `name = 'password' AND value = …`.
    namesSecretSetting ||= isValue && endsAsSecretName(contentOf(lexeme));
    if (namesSecretSetting && /VAL(?:UE)?$/.test(key)) noteSecret();
    if (previous?.key === '.' && kind === 'word') return place;

    if (key === '(' || key === '[' || key === '{' || key === 'CASE') {
      const innerRole = key === 'CASE' ? 'case' : roleAfter(previous, group);
      outerGroups.push(group);
      group = newGroup(innerRole, clauseIn(innerRole, clause), term);
    } else if (key === ')' || key === ']' || key === '}' || (key === 'END' && group.role === 'case')) {
      const inner = group;
      group = outerGroups.pop() ?? group;
      // `lower(password)` still stands for the secret, but `(password IS NULL OR a = 1)` does not.
      if (inner.namesSecret && !inner.hasComparison) noteSecret();
    } else if (COMPARISONS.has(key)) {
      group.hasComparison = true;
      group.isInBetween = key === 'BETWEEN';
    } else if (key === ',' || key === 'OR' || (key === 'AND' && !group.isInBetween)) {
      group.term = newTerm(group.term.outer);
    } else if (previous?.key === 'AND') {
      group.isInBetween = false;
    } else if (group.role !== 'case' && (COMPARING_CLAUSES.has(key) || OTHER_CLAUSES.has(key))) {
      // `value` is also a common name of a column.
      if (key === 'VALUE' && group.clause !== 'INTO') return place;
      if (key === 'SELECT') group.role = 'plain';
      group.clause = key;
      group.term = newTerm(group.term.outer);
    }
    return place;
  });
  // An inner term inherits from its outer one. Outer terms come first in the list, so one pass is enough.
  for (const term of terms) term.namesSecret ||= term.outer?.namesSecret ?? false;
  return places;
}

/** The role of the brackets that open after `previous`. */
function roleAfter(previous: Lexeme | undefined, outer: Group): Group['role'] {
  const key = previous?.key ?? '';
  if (key === 'IN') return 'in list';
  if (FORMAT_FUNCTIONS.has(key)) return 'format call';
  if (KNOWN_FUNCTIONS.has(key)) return 'known call';
  const isKeyword = [NO_FUNCTIONS, COMPARING_CLAUSES, OTHER_CLAUSES].some((words) => words.has(key));
  const listsColumns = outer.clause === 'INTO';
  if (previous && previous.kind !== 'symbol' && !isKeyword && !listsColumns) return 'unknown call';
  return outer.role === 'unknown call' ? outer.role : 'plain';
}

function clauseIn(role: Group['role'], outerClause: string): string {
  if (role === 'unknown call') return '';
  return role === 'case' || role === 'known call' ? 'WHEN' : outerClause;
}

function isOperand(lexemes: Lexeme[], index: number, { role, clause, isInBetween }: Group): boolean {
  if (role === 'in list') return true;
  const keyAt = (offset: number): string => lexemes[index + offset]?.key ?? '';
  // SQL Server assigns to a variable with `SELECT @name = …`.
  if (!COMPARING_CLAUSES.has(clause) || (clause === 'SELECT' && keyAt(-2).startsWith('@'))) return false;
  const previous = keyAt(-1);
  return (
    COMPARISONS.has(previous) ||
    COMPARISONS.has(keyAt(1)) ||
    keyAt(1) === 'IN' ||
    previous === 'WHEN' ||
    (previous === 'AND' && isInBetween)
  );
}
