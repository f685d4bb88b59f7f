"""Emits one run of each job through the standard client. The argument is JSON that maps job names to transports."""

import json
import sys
from datetime import datetime, timezone

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import column_lineage_dataset as lineage
from openlineage.client.facet_v2 import schema_dataset as schema
from openlineage.client.uuid import generate_new_uuid

DB = "postgres://db.internal:5432"

total = schema.SchemaDatasetFacetFields("total", "numeric", "In €, with tax")
orders = InputDataset(DB, "shop.public.orders", facets={"schema": schema.SchemaDatasetFacet(fields=[total])})
revenue = lineage.Fields([lineage.InputField(DB, orders.name, "total", [lineage.Transformation("DIRECT", "AGGREGATION")])])

for name, transport in json.loads(sys.argv[1]).items():
    daily = OutputDataset(
        DB,
        f"shop.public.daily_{name}",
        facets={"columnLineage": lineage.ColumnLineageDatasetFacet(fields={"revenue": revenue})},
    )
    client = OpenLineageClient(config={"transport": transport})
    run = Run(str(generate_new_uuid()))
    for state, inputs, outputs in [(RunState.START, [orders], []), (RunState.COMPLETE, [], [daily])]:
        now = datetime.now(timezone.utc).isoformat()
        client.emit(RunEvent(eventType=state, eventTime=now, run=run, job=Job("etl", name), inputs=inputs, outputs=outputs))
    client.close()
