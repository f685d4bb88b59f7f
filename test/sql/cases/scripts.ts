import { cases } from '../support.js';

export const SCRIPTS = {
  'the query that builds the target': cases`
; SELECT a FROM t; ; SELECT c FROM u; BEGIN SELECT e FROM v; END; ==> u.c>c
IF TRUE THEN SELECT a FROM t; ELSE SELECT c AS a FROM u; END IF ==> t.a>a u.c>a
SELECT a FROM t; INSERT sink SELECT a, a FROM out ==> t.a>a out.a>sink:x out.a>sink:y
EXPORT DATA OPTIONS (uri = 'gs://b/*') AS SELECT a FROM t ==>`,

  CREATE: cases`
CREATE OR REPLACE VIEW w (x OPTIONS (description = 'x'), y) AS SELECT a, b FROM t ==> t.a>w:x t.b>w:y
CREATE MATERIALIZED VIEW IF NOT EXISTS w CLUSTER BY a AS (SELECT a FROM t) ==> t.a>w:a
CREATE TABLE w (k INT64 NOT NULL, s STRUCT<m INT64>, PRIMARY KEY (k) NOT ENFORCED) AS SELECT a, STRUCT(b) FROM t ==> t.a>w:k t.b>w:s.m
CREATE TABLE w COPY v ==> v.id>w:id v.e>w:e
CREATE SNAPSHOT TABLE w CLONE v FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP() ==> v.id>w:id v.e>w:e
CREATE TABLE w LIKE v; INSERT w SELECT a, b FROM t ==> t.a>w:id t.b>w:e
CREATE TABLE w AS SELECT a FROM t; CREATE TABLE x AS SELECT * FROM w ==> t.a>w:a w.a>x:a
CREATE TABLE IF NOT EXISTS sink (y INT64, x INT64); INSERT sink SELECT a, b FROM t ==> t.a>sink:x t.b>sink:y
ALTER TABLE sink ADD COLUMN z INT64, DROP COLUMN x, RENAME COLUMN y TO k; INSERT sink SELECT a, b FROM t ==> t.a>sink:k t.b>sink:z
ALTER TABLE v RENAME TO w ==> v.id>w:id v.e>w:e
SET @@dataset_id = 'other'; SELECT a FROM t ==> p.other.t.a>a`,

  DML: cases`
INSERT INTO sink (Y) (SELECT a FROM t) ==> t.a>sink:y
INSERT INTO sink (SELECT a, b FROM t) ==> t.a>sink:x t.b>sink:y
INSERT sink VALUES (1, (SELECT a FROM t)), ((SELECT c FROM u), DEFAULT) ==> t.a>sink:y u.c>sink:x
INSERT nest SELECT id, STRUCT(a AS q, b AS p) FROM t ==> t.id>nest:id t.a>nest:s.p t.b>nest:s.q
INSERT nest (s) SELECT home.geo FROM people ==> people.home.geo>nest:s
UPDATE sink SET x = x + y WHERE y > 0 ==> sink.x>sink:x sink.y>sink:x
UPDATE nest n SET n.s.P = a, s.q = (SELECT c FROM u) FROM t WHERE t.id = n.id ==> t.a>nest:s.p u.c>nest:s.q
UPDATE nest SET s = (a, b) FROM t JOIN u USING (id) WHERE c = nest.id ==> t.a>nest:s.p t.b>nest:s.q
UPDATE carts SET items = ARRAY(SELECT AS STRUCT * REPLACE (id AS qty) FROM UNNEST(gifts)) WHERE TRUE
  ==> carts.gifts.sku>carts:items.sku carts.id>carts:items.qty carts.gifts.parts>carts:items.parts
DELETE sink WHERE x IN (SELECT a FROM t) ==>
MERGE v USING t ON v.id = t.id WHEN NOT MATCHED AND a > 0 THEN INSERT VALUES (id, b)
  WHEN NOT MATCHED BY SOURCE THEN UPDATE SET e = id ==> t.id>v:id t.b>v:e v.id>v:e
MERGE sink USING (SELECT b, a FROM t) ON FALSE WHEN NOT MATCHED THEN INSERT (y, x) ROW ==> t.b>sink:y t.a>sink:x
MERGE sink USING UNNEST(ARRAY(SELECT AS STRUCT a, b FROM t)) s ON x = s.a WHEN MATCHED THEN UPDATE SET y = b ==> t.b>sink:y`,

  ALTER: cases`
CREATE TABLE w AS SELECT a, b, id FROM t; ALTER TABLE w DROP COLUMN a, RENAME COLUMN b TO k ==> t.b>w:k t.id>w:id
CREATE TABLE w AS SELECT STRUCT(a) AS s, b AS s2 FROM t; ALTER TABLE w RENAME COLUMN S TO k ==> t.a>w:k.a t.b>w:s2
CREATE TABLE w AS SELECT a FROM t; ALTER TABLE w ADD COLUMN h BYTES; UPDATE w SET h = MD5(a) WHERE TRUE;
  ALTER TABLE w DROP COLUMN a ==> t.a>w:h
CREATE TABLE w AS SELECT a FROM t; ALTER TABLE w RENAME COLUMN a TO k, ADD COLUMN a INT64; INSERT w SELECT a, b FROM t ==> t.a>w:k t.b>w:a
CREATE TABLE w AS SELECT * FROM unseen WHERE x > y; ALTER TABLE w DROP COLUMN x; FROM w |> SELECT *
  ==> unseen.y>w:y w.y>y !UNKNOWN_SCHEMA`,

  'dynamic SQL': cases`
EXECUTE IMMEDIATE 'INSERT sink (x)\\nSELECT a FROM t WHERE b = \\'k\\'' ==> t.a>sink:x
DECLARE n STRING DEFAULT 'A'; DECLARE q STRING; SET q = 'INSERT sink (x) SELECT ' || LOWER(n);
  EXECUTE IMMEDIATE CONCAT(q, REPLACE(' FROM {}', '{}', 't')) ==> t.a>sink:x
EXECUTE IMMEDIATE FORMAT('SELECT %s FROM t WHERE b LIKE "1%%"', ARRAY_TO_STRING(['a', 'b'], ', ')) ==> t.a>a t.b>b
DECLARE k DEFAULT (SELECT c FROM u); EXECUTE IMMEDIATE FORMAT('INSERT sink VALUES (%d, "%s")', k, (SELECT e FROM v)) ==> u.c>sink:x v.e>sink:y
EXECUTE IMMEDIATE 'INSERT sink VALUES (?, ?)' USING (SELECT a FROM t), (SELECT c FROM u) ==> t.a>sink:x u.c>sink:y
DECLARE k INT64; EXECUTE IMMEDIATE 'SELECT a + @n FROM t' INTO k USING (SELECT c FROM u) AS n; SELECT k ==> t.a>k u.c>k
DECLARE k INT64; EXECUTE IMMEDIATE 'INSERT sink (x) SELECT k FROM unseen' ==> unseen.k>sink:x
EXECUTE IMMEDIATE FORMAT('SELECT a FROM %s.d.t', @@project_id) ==> t.a>a
EXECUTE IMMEDIATE 'CREATE TEMP TABLE w AS SELECT a FROM t'; FROM w ==> t.a>a
FOR r IN (SELECT * FROM UNNEST([STRUCT('t' AS src, 'a' AS col), ('u', 'c')])) DO
  EXECUTE IMMEDIATE FORMAT('INSERT sink (x) SELECT %s FROM %s', r.col, r.src); END FOR ==> t.a>sink:x u.c>sink:x
DECLARE names ARRAY<STRING> DEFAULT ['t', 'u']; FOR r IN (SELECT n FROM UNNEST(names) n UNION ALL SELECT 'v') DO
  EXECUTE IMMEDIATE 'INSERT sink (x) SELECT id FROM ' || r.n; END FOR ==> t.id>sink:x u.id>sink:x v.id>sink:x
CREATE PROCEDURE d.fill(src STRING, col STRING) BEGIN EXECUTE IMMEDIATE FORMAT('INSERT sink (%s) SELECT id FROM %s', col, src); END;
  CALL d.fill('t', 'x'); CALL d.fill('u', 'y') ==> t.id>sink:x u.id>sink:y`,

  'temporary tables': cases`
CREATE TEMP TABLE t AS SELECT c AS a FROM u; SELECT t.a, r.b FROM _SESSION.t, d.t r ==> u.c>a t.b>b
CREATE TEMP TABLE t AS SELECT c AS a FROM u; DROP TABLE t; SELECT a FROM t ==> t.a>a
CREATE TEMP TABLE w AS SELECT a FROM t; CREATE OR REPLACE TEMP TABLE w AS SELECT c AS a FROM u; FROM w ==> u.c>a
CREATE TEMP TABLE w (k INT64); INSERT sink (x) FROM w; INSERT w SELECT a FROM t; FROM w ==> t.a>k
CREATE TEMP TABLE w AS SELECT a, b FROM t; UPDATE w SET a = b WHERE b > 0; SELECT a FROM w ==> t.a>a t.b>a
CREATE TEMP TABLE w AS SELECT a, b FROM t; UPDATE w SET a = b, b = a WHERE TRUE; FROM w ==> t.b>a t.a>b
CREATE TEMP TABLE w AS SELECT a FROM t; TRUNCATE TABLE w; INSERT w SELECT c FROM u; FROM w ==> u.c>a
CREATE TEMP TABLE w AS SELECT a FROM t; DELETE w WHERE TRUE; FROM w ==>
CREATE TEMP TABLE w AS FROM nest; UPDATE w SET s.p = id WHERE id > 0; SELECT s.* FROM w ==> nest.s.p>p nest.id>p nest.s.q>q
CREATE TEMP TABLE w AS FROM v; MERGE w USING t ON w.id = t.id WHEN MATCHED THEN UPDATE SET e = a; SELECT e FROM w ==> v.e>e t.a>e`,

  variables: cases`
DECLARE a, k INT64 DEFAULT (SELECT c FROM u); SELECT a, k FROM t ==> t.a>a u.c>k
DECLARE k DEFAULT (SELECT c FROM u); SET k = (SELECT e FROM v); SELECT k ==> v.e>k
DECLARE x, y INT64; SET (x, y) = (SELECT AS STRUCT a, b FROM t); SET (x, y) = (y, x); SELECT x ==> t.b>x
DECLARE s STRUCT<m INT64, n INT64>; SET s = (SELECT AS STRUCT a, b FROM t); SELECT s.n ==> t.b>n
DECLARE l ARRAY<INT64> DEFAULT ARRAY(SELECT a FROM t); SELECT z FROM UNNEST(l) z ==> t.a>z
DECLARE d DEFAULT (SELECT k FROM unseen); SELECT c FROM d.u ==> u.c>c`,

  'branches and loops': cases`
DECLARE k DEFAULT (SELECT e FROM v); IF k > 0 THEN SET k = (SELECT a FROM t); END IF; SELECT k ==> v.e>k t.a>k
DECLARE k DEFAULT (SELECT e FROM v);
  IF k > 0 THEN SET k = (SELECT a FROM t); ELSEIF k < 0 THEN SET k = 1; ELSE SET k = (SELECT c FROM u); END IF; SELECT k ==> t.a>k u.c>k
DECLARE k INT64; CASE k WHEN 1 THEN SET k = (SELECT a FROM t); ELSE INSERT sink (x) VALUES (k); END CASE ==>
IF TRUE THEN CREATE TEMP TABLE w AS SELECT a, b FROM t; ELSE CREATE TEMP TABLE w AS SELECT d AS b, c AS a FROM u; END IF;
  SELECT a FROM w ==> t.a>a u.c>a
DECLARE k INT64; BEGIN SET k = (SELECT a FROM t); SET k = 0; EXCEPTION WHEN ERROR THEN INSERT sink (x) VALUES (k); END ==> t.a>sink:x
DECLARE x, y, z INT64;
  WHILE x < 9 DO INSERT sink (x) VALUES (x); SET x = y; SET y = z; SET z = (SELECT a FROM t); END WHILE ==> t.a>sink:x
DECLARE k INT64; outside: LOOP SET k = (SELECT a FROM t); IF k > 0 THEN BREAK outside; END IF; SET k = 0; END LOOP outside;
  SELECT k ==> t.a>k
DECLARE k INT64; REPEAT SET k = (SELECT a FROM t); SET k = (SELECT b FROM t); UNTIL k > 0 END REPEAT; SELECT k ==> t.b>k
CREATE TEMP TABLE w AS SELECT a, b FROM t; LOOP INSERT w SELECT b, c FROM w, u; END LOOP; SELECT a FROM w ==> t.a>a t.b>a u.c>a
FOR r IN (SELECT a, b AS k FROM t) DO INSERT sink SELECT r.k, c FROM u; END FOR ==> t.b>sink:x u.c>sink:y
BEGIN TRANSACTION; INSERT sink (x) SELECT a FROM t; COMMIT TRANSACTION; ASSERT TRUE AS 'fine' ==> t.a>sink:x`,

  routines: cases`
CREATE TEMP FUNCTION f(x INT64, y INT64, z INT64) AS (IF(x > 0, y, 0)); SELECT f(id, a, b) AS k FROM t ==> t.a>k
CREATE TEMP FUNCTION f(x INT64, y INT64) AS (x); SELECT F(y => a, x => b) AS k, f(a, b) AS j FROM t ==> t.b>k t.a>j
CREATE TEMP FUNCTION f(h ANY TYPE) AS (h.geo); CREATE TEMP FUNCTION g(h ANY TYPE) AS (f(h).lat);
  SELECT g(home) AS k FROM people ==> people.home.geo.lat>k
CREATE TEMP FUNCTION f(x INT64) RETURNS STRUCT<m INT64, n INT64> AS ((0, x)); SELECT f(a) AS k FROM t ==> t.a>k.n
CREATE TEMP FUNCTION f(k INT64) AS ((SELECT c FROM u WHERE id = k)); SELECT f(a) AS z FROM t ==> u.c>z
CREATE TEMP FUNCTION f(l ANY TYPE) AS ((SELECT SUM(qty) FROM UNNEST(l))); SELECT f(items) AS z FROM carts ==> carts.items.qty>z
CREATE TEMP FUNCTION f(x INT64, y INT64) RETURNS INT64 LANGUAGE js AS r"""return x;"""; SELECT f(a, b) AS k FROM t ==> t.a>k t.b>k
CREATE PROCEDURE d.fill(k INT64) BEGIN INSERT sink (x) VALUES (k); END ==>
CREATE PROCEDURE d.fill(k INT64) BEGIN INSERT sink (x) VALUES (k); END; CALL p.d.fill((SELECT a FROM t)) ==> t.a>sink:x
DECLARE k, j INT64; CREATE PROCEDURE d.get(OUT o INT64) BEGIN DECLARE j DEFAULT (SELECT a FROM t); SET o = j; END;
  CALL d.get(k); SELECT k, j ==> t.a>k`,
};

export const DOUBTS = {
  'tables with no schema': cases`
SELECT x, s.y FROM unseen ==> unseen.x>x unseen.s.y>y
SELECT a, x FROM t JOIN unseen USING (id) ==> t.a>a unseen.x>x
SELECT x, m.y FROM unseen m, other ==> unseen.y>y !AMBIGUOUS_COLUMN
SELECT id FROM unseen FULL JOIN other USING (id) ==> unseen.id>id other.id>id
SELECT (SELECT MAX(a) FROM unseen) AS z FROM t ==> !AMBIGUOUS_COLUMN
SELECT x FROM unseen WHERE y = (SELECT MAX(y) FROM unseen) ==> unseen.x>x
SELECT i.sku, qty FROM unseen, UNNEST(items) i ==> unseen.items.sku>sku !AMBIGUOUS_COLUMN
SELECT x, n FROM unseen, UNNEST(GENERATE_ARRAY(1, y)) n ==> unseen.x>x unseen.y>n
SELECT e.e FROM unseen e GROUP BY e.e ==> unseen.e>e
DECLARE k INT64; SELECT k FROM unseen ==>
DECLARE k INT64; SET k = (SELECT MAX(k) FROM unseen); SELECT k ==> !AMBIGUOUS_COLUMN
DECLARE k DEFAULT 0; SET k = (SELECT MAX(x) FROM unseen WHERE x > k); SELECT k ==> unseen.x>k
SELECT *, x + 1 AS y FROM unseen ==> unseen.x>x unseen.x>y !UNKNOWN_SCHEMA
SELECT x, y FROM (SELECT * REPLACE (z AS y) FROM unseen) ==> unseen.x>x unseen.z>y
SELECT x FROM (SELECT * EXCEPT (x) FROM unseen) ==> !UNKNOWN_COLUMN
SELECT tag FROM (SELECT * FROM unseen m, UNNEST(m.tags) tag) ==> !AMBIGUOUS_COLUMN
SELECT a FROM t WHERE EXISTS (SELECT * FROM unseen) ==> t.a>a
SELECT TO_JSON_STRING(m) AS j FROM unseen m ==> !UNKNOWN_SCHEMA
FROM unseen |> SET x = y |> RENAME z AS k |> DROP w |> SELECT x, k, j ==> unseen.y>x unseen.z>k unseen.j>j
FROM unseen |> DROP w |> SELECT w ==> !UNKNOWN_COLUMN
SELECT a, b FROM t UNION ALL SELECT x, * FROM unseen ==> t.a>a t.b>b unseen.x>a !UNKNOWN_SCHEMA
SELECT a FROM (SELECT a FROM t UNION ALL BY NAME FROM unseen) ==> t.a>a unseen.a>a
INSERT sink SELECT *, a FROM unseen ==> !UNKNOWN_SCHEMA
INSERT unseen SELECT a FROM t ==> !UNKNOWN_SCHEMA
INSERT unseen (k) SELECT a FROM t ==> t.a>unseen:k
UPDATE unseen SET s.k = j WHERE TRUE ==> unseen.j>unseen:s.k
CREATE TEMP TABLE w AS SELECT * FROM unseen; UPDATE w SET x = y WHERE z; SELECT x FROM w ==> unseen.x>x unseen.y>x`,

  'what a script shows of a table with no schema': cases`
SELECT x FROM unseen m, other WHERE m.x > 0 ==> unseen.x>x
SELECT x FROM unseen m, UNNEST(m.tags) tag WHERE tag = 'a' ==> unseen.x>x
SELECT x FROM unseen m, UNNEST(m.tags) tag WHERE tag IS NULL ==> !AMBIGUOUS_COLUMN
SELECT LAX_STRING(doc.a.b) AS x, doc.a['k'] AS y FROM unseen ==> unseen.doc>x unseen.doc>y
SELECT JSON_VALUE(s.doc.k) AS x FROM unseen WHERE s.kind = 1 ==> unseen.s.doc>x
SELECT JSON_VALUE(s.doc, '$.k') AS x, s.doc.k AS y FROM unseen ==> unseen.s.doc>x unseen.s.doc>y
WITH w AS (SELECT * FROM unseen) SELECT ARRAY(SELECT w) AS x FROM w ==> !UNKNOWN_SCHEMA
SELECT a FROM (SELECT a FROM t UNION ALL CORRESPONDING BY (a) SELECT * FROM unseen) ==> t.a>a !UNKNOWN_SCHEMA`,

  'the GA4 export': cases`
SELECT (SELECT value.int_value FROM UNNEST(event_params) WHERE key = event_name) AS x, item_id FROM analytics_1.events_*, UNNEST(items)
  ==> p.analytics_1.events_*.event_params.value.int_value>x p.analytics_1.events_*.items.item_id>item_id
SELECT traffic_source.* EXCEPT (name, medium) FROM analytics_1.events_intraday_20260101 ==> p.analytics_1.events_intraday_20260101.traffic_source.source>source
SELECT (SELECT key FROM UNNEST(event_params)) AS x, own FROM copy.events_* ==> p.copy.events_*.event_params.key>x p.copy.events_*.own>own
SELECT * FROM copy.events_* ==> !UNKNOWN_SCHEMA
SELECT stream_id FROM copy.pseudonymous_users_*, UNNEST(audiences) ==> p.copy.pseudonymous_users_*.stream_id>stream_id`,

  'dynamic SQL that is not known': cases`
EXECUTE IMMEDIATE 'INSERT sink (x) SELECT a FROM t' || (SELECT name FROM people) ==> !DYNAMIC_SQL
EXECUTE IMMEDIATE FORMAT('INSERT sink (x) SELECT a FROM t%d', (SELECT c FROM u)) ==> !DYNAMIC_SQL
EXECUTE IMMEDIATE FORMAT('INSERT sink (x) SELECT a FROM \x60t%s\x60', @shard) ==> !DYNAMIC_SQL
EXECUTE IMMEDIATE FORMAT('INSERT sink (x) SELECT a FROM %s', 't', 'u') ==> !DYNAMIC_SQL
DECLARE n DEFAULT 't'; IF @other THEN SET n = 'u'; END IF; EXECUTE IMMEDIATE 'SELECT id FROM ' || n ==> !DYNAMIC_SQL
DECLARE n DEFAULT 't'; CALL d.unseen(n); EXECUTE IMMEDIATE 'SELECT id FROM ' || n ==> !DYNAMIC_SQL !OPAQUE_ROUTINE
DECLARE n DEFAULT 't'; LOOP EXECUTE IMMEDIATE 'SELECT id FROM ' || n; SET n = n || 't'; END LOOP ==> t.id>id !DYNAMIC_SQL
FOR r IN (SELECT n FROM UNNEST(['t', 'u']) n WHERE n > 't') DO EXECUTE IMMEDIATE 'SELECT id FROM ' || r.n; END FOR ==> !DYNAMIC_SQL`,

  mistakes: cases`
SELECT id, a FROM t, u ==> t.a>a !AMBIGUOUS_COLUMN
SELECT * FROM t, v ==> t.a>a t.b>b v.e>e !AMBIGUOUS_COLUMN
SELECT nope, home.nope AS k, name.nope AS j, id FROM people ==> people.id>id !UNKNOWN_COLUMN
SELECT * EXCEPT (nope, id) FROM v ==> v.e>e !UNKNOWN_COLUMN
SELECT a FROM t UNION ALL SELECT c, d FROM u ==> t.a>a !COLUMN_MISMATCH
INSERT sink SELECT a FROM t ==> !COLUMN_MISMATCH
INSERT sink (nope, y) SELECT a, b FROM t ==> t.b>sink:y !UNKNOWN_COLUMN
DECLARE k DEFAULT (SELECT c FROM u); EXECUTE IMMEDIATE @sql INTO k USING 1; SELECT k, a FROM t ==> t.a>a !DYNAMIC_SQL
CALL d.unseen(1); SELECT a FROM t ==> t.a>a !OPAQUE_ROUTINE
CREATE PROCEDURE d.again() BEGIN CALL d.again(); END; CALL d.again() ==> !OPAQUE_ROUTINE
SELEC 1; SELECT a FROM t ==> t.a>a !SYNTAX_ERROR
SELECT a FROM t; SELECT c FROM u WHERE ==> !SYNTAX_ERROR
SELECT a FROM t x y ==> !SYNTAX_ERROR
SELECT a BETWEEN 1 FROM t ==> !SYNTAX_ERROR
SELECT 'open;
  SELECT a FROM t ==> t.a>a !SYNTAX_ERROR
BEGIN INSERT sink (x) SELECT FROM; INSERT sink (y) SELECT b FROM t; END ==> t.b>sink:y !SYNTAX_ERROR
IF TRUE THEN INSERT sink (y) SELECT b FROM t; ==> t.b>sink:y !SYNTAX_ERROR
CREATE TEMP TABLE t AS SELECT (; SELECT a FROM t ==> !SYNTAX_ERROR
DECLARE k DEFAULT (SELECT c FROM u); SET k = ); SELECT k ==> !SYNTAX_ERROR`,
};
