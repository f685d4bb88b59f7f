import com.fasterxml.jackson.core.type.TypeReference;
import io.openlineage.client.OpenLineage;
import io.openlineage.client.OpenLineage.RunEvent.EventType;
import io.openlineage.client.OpenLineageClient;
import io.openlineage.client.OpenLineageClientUtils;
import io.openlineage.client.transports.TransportConfig;
import io.openlineage.client.transports.TransportFactory;
import java.net.URI;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Emits one run of each job through the standard client. The argument is JSON that maps job names to transports. */
public class Emit {
  static final String DB = "postgres://db.internal:5432";
  static final String ORDERS = "shop.public.orders";
  static final OpenLineage OL = new OpenLineage(URI.create("urn:tributary:interop"));

  public static void main(String[] args) throws Exception {
    var transports = OpenLineageClientUtils.fromJson(args[0], new TypeReference<Map<String, TransportConfig>>() {});
    for (var entry : transports.entrySet()) {
      var job = entry.getKey();
      var run = UUID.randomUUID();
      var client = new OpenLineageClient(new TransportFactory(entry.getValue()).build());
      client.emit(event(EventType.START, job, run).inputs(List.of(orders())).build());
      client.emit(event(EventType.COMPLETE, job, run).outputs(List.of(daily(job))).build());
      // The Kafka transport sends in the background, and closing waits for it.
      client.close();
    }
  }

  static OpenLineage.RunEventBuilder event(EventType type, String job, UUID run) {
    return OL.newRunEventBuilder()
        .eventType(type)
        .eventTime(ZonedDateTime.now())
        .run(OL.newRunBuilder().runId(run).build())
        .job(OL.newJobBuilder().namespace("etl").name(job).build());
  }

  static OpenLineage.InputDataset orders() {
    // The euro sign is escaped, because Java 17 reads a source file in the locale's encoding.
    var total = OL.newSchemaDatasetFacetFieldsBuilder().name("total").type("numeric").description("In \u20ac, with tax");
    var facets = OL.newDatasetFacetsBuilder().schema(OL.newSchemaDatasetFacet(List.of(total.build())));
    return OL.newInputDatasetBuilder().namespace(DB).name(ORDERS).facets(facets.build()).build();
  }

  static OpenLineage.OutputDataset daily(String job) {
    var sum = OL.newInputFieldTransformationsBuilder().type("DIRECT").subtype("AGGREGATION").build();
    var total = OL.newInputFieldBuilder().namespace(DB).name(ORDERS).field("total").transformations(List.of(sum));
    var revenue = OL.newColumnLineageDatasetFacetFieldsAdditionalBuilder().inputFields(List.of(total.build()));
    var fields = OL.newColumnLineageDatasetFacetFieldsBuilder().put("revenue", revenue.build()).build();
    var facets = OL.newDatasetFacetsBuilder().columnLineage(OL.newColumnLineageDatasetFacetBuilder().fields(fields).build());
    return OL.newOutputDatasetBuilder().namespace(DB).name("shop.public.daily_" + job).facets(facets.build()).build();
  }
}
