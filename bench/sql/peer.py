"""Times sqlglot's parsing and column lineage. Reads a JSON list of inputs, and prints the CPU seconds of each.

It is given its best case: a query is parsed, qualified and scoped once for all its columns, nothing is copied,
and a statement that holds no query is only parsed. An input that it fails on is null.
"""

import json
import logging
import sys
import time

import sqlglot
from sqlglot import exp
from sqlglot.lineage import to_node
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import build_scope
from sqlglot.schema import MappingSchema


def type_of(field):
    inner = ", ".join(f"`{child['name']}` {type_of(child)}" for child in field.get("fields", []))
    element = f"STRUCT<{inner}>" if inner else field["type"]
    return f"ARRAY<{element}>" if field.get("mode") == "REPEATED" else element


def schema_of(schemas):
    nested = {}
    for name, fields in schemas.items():
        project, dataset, table = name.rsplit(".", 2)
        columns = {field["name"]: type_of(field) for field in fields}
        nested.setdefault(project, {}).setdefault(dataset, {})[table] = columns
    return MappingSchema(nested, dialect="bigquery")


def trace(sql, schema):
    for statement in sqlglot.parse(sql, read="bigquery"):
        query = statement.expression if isinstance(statement, (exp.Create, exp.Insert)) else statement
        if not isinstance(query, exp.Query):
            continue
        query = qualify(query.unnest(), dialect="bigquery", schema=schema, validate_qualify_columns=False, identify=False)
        scope = build_scope(query)
        for position in range(len(query.selects)):
            to_node(position, scope, "bigquery", trim_selects=False)


def seconds_for(item):
    schema = schema_of(item.get("schemas", {}))
    start = time.process_time()
    try:
        trace(item["sql"], schema)
    except Exception:
        return None
    return time.process_time() - start


logging.disable(logging.CRITICAL)
print(json.dumps({"version": sqlglot.__version__, "seconds": [seconds_for(item) for item in json.load(sys.stdin)]}))
