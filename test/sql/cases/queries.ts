import { cases } from '../support.js';

export const QUERIES = {
  names: cases`
SELECT a, t.b AS z, a + 1, b * 2 FROM t ==> t.a>a t.b>z t.a>f0_ t.b>f1_
SELECT userid, M.info.HOMECITY FROM Mixed m ==> Mixed.UserID>userid Mixed.Info.HomeCity>HOMECITY
SELECT * FROM Mixed ==> Mixed.UserID>UserID Mixed.Info>Info
SELECT t FROM t ==> t.id>t.id t.a>t.a t.b>t.b
SELECT TO_JSON_STRING(n) AS j FROM nest n ==> nest.id>j nest.s>j
SELECT a.id AS z FROM t, u AS a ==> u.id>z
SELECT status FROM \`p.d.status\` ==> status.status>status
SELECT status.id, \`p.d.status\`.id AS k FROM \`p.d.status\` ==> status.id>id status.id>k
SELECT t.* FROM \`p.d.t\` ==> t.id>id t.a>a t.b>b
SELECT a, FROM p.d.t -- b ==> t.a>a
SELECT /* b, */ a, 'b' AS s, r'\\' b' AS r, """ b; " """ AS q, b'b' AS y, @b AS p, 0x1F AS h, .5e3 AS f FROM t ==> t.a>a
SELECT a FROM t FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP() TABLESAMPLE SYSTEM (1 PERCENT) ==> t.a>a
SELECT kind, _TABLE_SUFFIX AS shard, e._table_suffix AS s FROM d.events_* e ==> events_*.kind>kind
SELECT a, _PARTITIONTIME AS pt, CURRENT_DATE AS today FROM \`t$20260101\` WHERE _PARTITIONDATE > '2026-01-01' ==> t.a>a
SELECT table_name, a FROM d.INFORMATION_SCHEMA.TABLES, t ==> t.a>a
SELECT x FROM my-project-1.logs.2024_01 ==> my-project-1.logs.2024_01.x>x
SELECT x FROM example.com:my-project.d.k ==> example.com:my-project.d.k.x>x
SELECT k.x FROM \`example.com:my-project\`.d.k ==> example.com:my-project.d.k.x>x
SELECT constructor, __proto__ FROM toString ==> toString.constructor>constructor toString.__proto__>__proto__`,

  'keywords that look like columns': cases`
SELECT DATE_TRUNC(d.at, MONTH) AS m, TIMESTAMP_DIFF(d.at, d.at, day) AS n FROM dates d ==> dates.at>m dates.at>n
SELECT DATE_TRUNC(day, WEEK(MONDAY)) AS w, SAFE.LAST_DAY(day, month) AS l FROM dates ==> dates.day>w dates.day>l
SELECT DATE_ADD(d.at, INTERVAL month day) AS z FROM dates d ==> dates.at>z dates.month>z
SELECT EXTRACT(week FROM d.at AT TIME ZONE zone) AS z FROM dates d ==> dates.at>z dates.zone>z
SELECT TIMESTAMP_TRUNC(d.at, DAY, zone) AS z FROM dates d ==> dates.at>z dates.zone>z
SELECT NORMALIZE(zone, NFKC) AS z, (day).DATE_TRUNC(MONTH).ABS() AS c FROM dates ==> dates.zone>z dates.day>c
SELECT offset, value date, DATE '2026-01-01' AS l, INTERVAL '1:2' HOUR TO MINUTE i FROM dates ==> dates.offset>offset dates.value>date
SELECT CAST(day AS STRING FORMAT zone) AS z FROM dates pivot ==> dates.day>z dates.zone>z`,

  expressions: cases`
SELECT a BETWEEN b AND 3 AS z, -id >> 2 AS s, NOT a IS NULL AS n FROM t ==> t.a>z t.b>z t.id>s t.a>n
SELECT a IS NOT DISTINCT FROM b AS z, a NOT IN (1, id) AS i FROM t ==> t.a>z t.b>z t.a>i t.id>i
SELECT name LIKE ANY ('a', home.city) AS z, 'x' IN UNNEST(tags) AS i FROM people ==> people.name>z people.home.city>z people.tags>i
SELECT a IN (SELECT c FROM u WHERE d > 0) AS z FROM t ==> t.a>z u.c>z
SELECT EXISTS(SELECT c FROM u WHERE d = a) AS z FROM t ==>
SELECT COALESCE(a, b) AS c, NULLIF(a, id) AS n, IF(id > 0, a, ERROR(FORMAT('%d', b))) AS i FROM t ==> t.a>c t.b>c t.a>n t.id>n t.a>i
SELECT CASE id WHEN a THEN b END AS z FROM t ==> t.b>z
SELECT COUNT(*) AS n, COUNT(DISTINCT a) AS k, COUNTIF(b > 0) AS i FROM t ==> t.a>k t.b>i
SELECT STRING_AGG(a, ',' ORDER BY b LIMIT 2) AS s, ANY_VALUE(a HAVING MAX b) AS h, MAX_BY(a, b) AS m FROM t ==> t.a>s t.a>h t.a>m
SELECT LAG(a, 1, b) OVER (ORDER BY id) AS l, RANK() OVER (ORDER BY a) AS r FROM t ==> t.a>l t.b>l
SELECT LAST_VALUE(a IGNORE NULLS) OVER (w ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) AS z FROM t WINDOW w AS (ORDER BY b) ==> t.a>z
SELECT WITH(x AS a + 1, y AS x * 2, unused AS b, y) AS z FROM t ==> t.a>z
SELECT d.f(a, mode => b) AS z, \`p.d.g\`(id).k AS y FROM t ==> t.a>z t.b>z t.id>y
SELECT ARRAY_TRANSFORM(items, (i, n) -> i.qty + n) AS z, ARRAY_FILTER(tags, id -> id > '') AS f FROM carts, people ==> carts.items.qty>z people.tags>f
SELECT doc.a.b AS x, doc['k'][0].m AS y, JSON_VALUE(doc, '$.id') AS z FROM people ==> people.doc>x people.doc>y people.doc>z
SELECT ((SELECT MAX(a) FROM t) + 1) AS x, ((SELECT c FROM u) UNION ALL (SELECT e FROM v) LIMIT 1) AS y ==> t.a>x u.c>y v.e>y`,

  structs: cases`
SELECT STRUCT(home, STRUCT(id, 1 AS one) AS inside) AS s FROM people ==> people.home>s.home people.id>s.inside.id
SELECT (a, b + 1) AS s, STRUCT<p INT64, q STRUCT<r INT64>>(a, STRUCT(b)) AS k FROM t ==> t.a>s.a t.b>s._field_2 t.a>k.p t.b>k.q.r
SELECT CAST(STRUCT(a, b) AS STRUCT<x INT64, y INT64>).y AS z FROM t ==> t.b>z
SELECT CAST(home AS STRUCT<c STRING, g STRUCT<m INT64, n INT64>>).g.n AS z FROM people ==> people.home.geo.lng>z
SELECT STRUCT(a, b)[OFFSET(1)] AS x, STRUCT(a, b)[ORDINAL(1)] AS y FROM t ==> t.b>x t.a>y
SELECT IF(id > 0, home, work).city AS z FROM people ==> people.home.city>z people.work.town>z
SELECT COALESCE(home, work) AS z, IFNULL(NULL, home).geo.lat AS y FROM people ==> people.home>z people.work>z people.home.geo.lat>y
SELECT ANY_VALUE(home).geo AS g, ARRAY_AGG(home IGNORE NULLS ORDER BY id)[SAFE_OFFSET(0)].city AS c FROM people ==> people.home.geo>g people.home.city>c
SELECT LAG(home) OVER (ORDER BY id).city AS z FROM people ==> people.home.city>z
SELECT CASE WHEN id > 0 THEN s ELSE STRUCT(id AS m, 0) END AS z FROM nest ==> nest.s>z nest.id>z.p
SELECT (SELECT AS STRUCT home.* REPLACE (name AS city)) AS z FROM people ==> people.name>z.city people.home.geo>z.geo
SELECT (SELECT AS STRUCT c, d FROM u WHERE u.id = t.id).* FROM t ==> u.c>c u.d>d
SELECT AS STRUCT a, b FROM t ==> t.a>a t.b>b
SELECT AS VALUE home FROM people ==> people.home.city>city people.home.geo>geo
SELECT AS VALUE ARRAY_AGG(x ORDER BY b LIMIT 1)[OFFSET(0)] FROM t x GROUP BY id ==> t.id>id t.a>a t.b>b
SELECT h, h.city, geo.lat FROM (SELECT AS VALUE home FROM people) h ==> people.home>h people.home.city>city people.home.geo.lat>lat
SELECT n FROM (SELECT AS VALUE a FROM t) n ==> t.a>n
SELECT APPROX_TOP_COUNT(a, 2)[OFFSET(0)].value AS z FROM t ==> t.a>z`,

  arrays: cases`
SELECT ARRAY_AGG(STRUCT(a, b AS k)) AS z, [a, id] AS l FROM t ==> t.a>z.a t.b>z.k t.a>l t.id>l
SELECT [STRUCT(a AS x, 1 AS y), (b, id)] AS z FROM t ==> t.a>z.x t.b>z.x t.id>z.y
SELECT ARRAY<STRUCT<x INT64, y INT64>>[(a, b)] AS z, ARRAY<INT64>[] AS e FROM t ==> t.a>z.x t.b>z.y
SELECT ARRAY(SELECT i FROM UNNEST(items) i WHERE qty > 0) AS z, ARRAY_LENGTH(gifts) AS n FROM carts ==> carts.items>z carts.gifts>n
SELECT (items || gifts)[0].sku AS x, ARRAY_CONCAT(items, gifts) AS y FROM carts ==> carts.items.sku>x carts.gifts.sku>x carts.items>y carts.gifts>y
SELECT ARRAY_REVERSE(items)[OFFSET(0)].parts[ORDINAL(1)].code FROM carts ==> carts.items.parts.code>code
SELECT tags[OFFSET(id)] AS z FROM people ==> people.tags>z people.id>z
SELECT i.* FROM carts, UNNEST(items) i ==> carts.items.sku>sku carts.items.qty>qty carts.items.parts>parts
SELECT * FROM (SELECT tags FROM people), UNNEST(tags) tag WITH OFFSET ==> people.tags>tags people.tags>tag
SELECT code, kind FROM carts c, c.items, items.parts LEFT JOIN c.box.things ==> carts.items.parts.code>code carts.box.things.kind>kind
SELECT code FROM carts c, c.items[OFFSET(0)].parts ==> carts.items.parts.code>code
SELECT (SELECT SUM(qty) FROM c.items) AS q, (SELECT MAX(kind) FROM box.things) AS k FROM carts c ==> carts.items.qty>q carts.box.things.kind>k
SELECT tags FROM people, UNNEST(tags) AS tags ==> people.tags>tags
SELECT k, val FROM t, UNNEST([STRUCT('a' AS k, a AS val), ('b', b)]) ==> t.a>val t.b>val
SELECT (SELECT CONCAT(w, name) FROM UNNEST(SPLIT(home.city)) w) AS z FROM people ==> people.home.city>z people.name>z
SELECT e.k FROM people, UNNEST(JSON_QUERY_ARRAY(doc)) e ==> people.doc>k`,

  joins: cases`
SELECT * FROM t JOIN u USING (id) ==> t.id>id t.a>a t.b>b u.c>c u.d>d
SELECT id, t.id AS l FROM t RIGHT JOIN u USING (id) ==> u.id>id t.id>l
SELECT id FROM t FULL JOIN u USING (id) FULL JOIN v USING (id) ==> t.id>id u.id>id v.id>id
SELECT id FROM t FULL JOIN u USING (id) LEFT JOIN v USING (id) ==> t.id>id u.id>id
SELECT u.* FROM t LEFT JOIN u USING (id) ==> u.id>id u.c>c u.d>d
SELECT id, u.c FROM t RIGHT JOIN (u JOIN v USING (id)) USING (id) ==> u.id>id u.c>c
SELECT a, e FROM t JOIN u JOIN v ON u.id = v.id ON t.id = u.id ==> t.a>a v.e>e
SELECT x.a, c FROM ((SELECT a FROM t) x CROSS JOIN ((SELECT c FROM u))) ==> t.a>a u.c>c
SELECT id FROM UNNEST([1]) AS id FULL JOIN t USING (id) ==> t.id>id
INSERT sink SELECT * FROM (SELECT a, id FROM t) JOIN (SELECT id FROM u) USING (id) ==> t.id>sink:x t.a>sink:y`,

  'subqueries and CTEs': cases`
WITH t AS (SELECT b AS a FROM t) SELECT a FROM t ==> t.b>a
WITH x AS (SELECT a FROM t) SELECT (WITH x AS (SELECT c AS a FROM u) SELECT a FROM x) AS i, a FROM x ==> u.c>i t.a>a
WITH x AS (SELECT c FROM u), u AS (SELECT a AS c FROM t), SELECT c FROM x ==> u.c>c
SELECT (SELECT id FROM u) AS i, (SELECT (SELECT a + c) FROM u) AS j FROM t ==> u.id>i t.a>j u.c>j
SELECT (SELECT z FROM u, (SELECT id AS z)) AS k FROM t ==> t.id>k
WITH RECURSIVE r AS (SELECT a AS x, b AS y, id AS z FROM t UNION ALL SELECT y, z, 0 FROM r) SELECT x FROM r ==> t.a>x t.b>x t.id>x
WITH RECURSIVE one AS (SELECT c FROM two), two AS ((SELECT c FROM u) UNION ALL (SELECT e FROM two, v)) SELECT * FROM one ==> u.c>c v.e>c
SELECT a AS b, b AS a FROM t GROUP BY a, b HAVING a > 0 QUALIFY RANK() OVER (ORDER BY b) = 1 ORDER BY 1 ==> t.a>b t.b>a
SELECT a, SUM(b) AS s FROM t GROUP BY GROUPING SETS ((a, id), ROLLUP (a), ()) ==> t.a>a t.b>s`,

  'set operations': cases`
SELECT a FROM t INTERSECT DISTINCT SELECT c FROM u ==> t.a>a u.c>a
(SELECT a FROM t UNION ALL SELECT c FROM u) EXCEPT DISTINCT (SELECT e FROM v) ORDER BY a ==> t.a>a u.c>a
SELECT z.p FROM (SELECT s AS z FROM nest UNION ALL SELECT STRUCT(b AS q, a AS p) FROM t) ==> nest.s.p>p t.b>p
SELECT NULL AS z UNION ALL SELECT STRUCT(a) FROM t ==> t.a>z.a
SELECT id, a FROM t FULL OUTER UNION ALL BY NAME SELECT c, id FROM u ==> t.id>id u.id>id t.a>a u.c>c
SELECT id, a FROM t LEFT UNION ALL BY NAME SELECT c, id FROM u ==> t.id>id u.id>id t.a>a
SELECT id, a FROM t INNER UNION ALL BY NAME SELECT c, id FROM u ==> t.id>id u.id>id
SELECT id, a FROM t UNION DISTINCT CORRESPONDING BY (a) SELECT c AS a, id FROM u ==> t.a>a u.c>a`,

  'PIVOT, UNPIVOT and MATCH_RECOGNIZE': cases`
SELECT * FROM t PIVOT (SUM(a) FOR b IN (1, -2, NULL, 3 AS three)) ==> t.id>id t.a>_1 t.a>minus_2 t.a>NULL t.a>three
SELECT p.* FROM t x PIVOT (SUM(x.a) s, COUNT(*) n FOR x.b IN (1)) p ==> t.id>id t.a>s_1
SELECT * FROM t UNPIVOT INCLUDE NULLS (val FOR k IN (a AS 'one', b 'two')) ==> t.id>id t.a>val t.b>val
SELECT x, y FROM (SELECT a, b, c, d FROM t, u) UNPIVOT ((x, y) FOR k IN ((a, b), (c, d))) ==> t.a>x u.c>x t.b>y u.d>y
SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY id ORDER BY b MEASURES MAX(hi.a) AS top
  PATTERN (lo+ (hi | lo){1,2}) DEFINE lo AS b < 0, hi AS b > 0) ==> t.id>id t.a>top`,

  pipes: cases`
FROM t ==> t.id>id t.a>a t.b>b
SELECT a, b FROM t |> SET a = b, b = a |> LIMIT 1 OFFSET 1 |> DISTINCT ==> t.b>a t.a>b
FROM t |> RENAME a AS b, b AS a |> DROP id ==> t.a>b t.b>a
FROM t |> SET a = b |> DROP id |> SELECT a, t.a AS old, t.id ==> t.b>a t.a>old t.id>id
FROM t |> SELECT id, a + b AS s |> AS x |> FULL JOIN u USING (id) |> SELECT id, x.s ==> t.id>id u.id>id t.a>s t.b>s
FROM t |> AGGREGATE SUM(a) AS s DESC GROUP AND ORDER BY b + 1 AS k ASC ==> t.a>s t.b>k
FROM t |> AGGREGATE GROUP BY a |> WINDOW SUM(a) OVER () AS w |> ORDER BY 1 ==> t.a>a t.a>w
FROM t |> SELECT a |> UNION ALL (SELECT c FROM u), (SELECT e FROM v) |> EXCEPT DISTINCT (SELECT b FROM t) ==> t.a>a u.c>a v.e>a
FROM t |> PIVOT (SUM(a) FOR b IN ('x')) |> UNPIVOT (z FOR k IN (x)) ==> t.id>id t.a>z
FROM carts |> JOIN UNNEST(items) i |> EXTEND i.qty * 2 AS q |> SELECT q ==> carts.items.qty>q
FROM t |> WITH w AS (SELECT c FROM u) |> CROSS JOIN w |> SELECT c ==> u.c>c
SELECT ARRAY(FROM UNNEST(items) |> SELECT AS STRUCT sku |> WHERE sku > 0 |> LIMIT 1) AS z FROM carts ==> carts.items.sku>z.sku`,

  'table functions': cases`
SELECT a, predicted FROM ML.PREDICT(MODEL d.m, TABLE t, STRUCT(0.5 AS threshold)) ==> t.a>a !OPAQUE_ROUTINE
SELECT x FROM d.unseen((SELECT a AS x FROM t)) ==> !OPAQUE_ROUTINE
SELECT x FROM EXTERNAL_QUERY('c', 'SELECT x FROM y') ==> !DYNAMIC_SQL
SELECT * FROM APPENDS(TABLE v, NULL, NULL) ==> v.id>id v.e>e
SELECT base.a, query.c, distance FROM VECTOR_SEARCH(TABLE t, 'b', TABLE u, 'd', top_k => 2) ==> t.a>a u.c>c t.b>distance u.d>distance
CREATE TABLE FUNCTION d.f(k INT64) AS SELECT a + k AS z FROM t; SELECT z FROM p.d.f((SELECT MAX(c) FROM u)) ==> t.a>z u.c>z
CREATE TABLE FUNCTION d.f(src TABLE<a INT64>) AS (SELECT a AS z FROM src); FROM t |> CALL d.f() ==> t.a>z`,
};
