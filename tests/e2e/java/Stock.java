import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.beam.model.pipeline.v1.ExternalTransforms.ExternalConfigurationPayload;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.SchemaTranslation;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.util.construction.External;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Calls Tiebeam with Beam alone. Its arguments are Beam's options, then the service's address. */
final class Stock {
  public static void main(String[] arguments) throws IOException {
    String address = arguments[arguments.length - 1];
    Pipeline pipeline = Jobs.create(Arrays.copyOf(arguments, arguments.length - 1));
    Schema number = Schema.builder().addInt32Field("n").build();
    Row keep = Jobs.row(Schema.builder().addStringField("keep").build(), "n < 0");
    Row fields =
        Jobs.row(
            Schema.builder().addArrayField("fields", Schema.FieldType.STRING).build(),
            List.of("n", "CAST(n AS STRING) AS text"));

    PCollection<Row> numbers =
        Jobs.rows(pipeline, "numbers", List.of(Jobs.row(number, -2), Jobs.row(number, 7)));
    PCollection<Row> rows = call(call(numbers, "filter", keep, address), "select", fields, address);
    Jobs.print(rows, row -> row.getInt32("n") + " " + row.getString("text"));
    Row sql =
        Jobs.row(
            Schema.builder().addStringField("sql").build(),
            "SELECT 'sum ' || sum(n) AS text FROM input");
    Jobs.print(call(numbers, "query", sql, address), row -> row.getString("text"));
    Jobs.finish(pipeline);
  }

  private static PCollection<Row> call(
      PCollection<Row> input, String name, Row options, String address) throws IOException {
    byte[] encoded = CoderUtils.encodeToByteArray(RowCoder.of(options.getSchema()), options);
    ExternalConfigurationPayload payload =
        ExternalConfigurationPayload.newBuilder()
            .setSchema(SchemaTranslation.schemaToProto(options.getSchema(), true))
            .setPayload(ByteString.copyFrom(encoded))
            .build();
    String urn = "beam:schematransform:tiebeam:" + name + ":v1";
    return input.apply(
        name, External.<PCollection<Row>, Row>of(urn, payload.toByteArray(), address));
  }
}
