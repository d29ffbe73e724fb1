import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tiebeam.ErrorHandling;
import io.tiebeam.Precompiled;
import io.tiebeam.TiebeamException;
import io.tiebeam.Transform;
import io.tiebeam.transforms.CommitKafkaOffsets;
import io.tiebeam.transforms.FromArrow;
import io.tiebeam.transforms.Join;
import io.tiebeam.transforms.Query;
import io.tiebeam.transforms.ReadCsv;
import io.tiebeam.transforms.ReadKafka;
import io.tiebeam.transforms.ReadText;
import io.tiebeam.transforms.ToArrow;
import io.tiebeam.transforms.WriteCsv;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionRowTuple;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptor;
import org.joda.time.Duration;

/**
 * Builds and runs the pipelines that tests/shims/contract.py checks. Its arguments are Beam's and
 * Tiebeam's options, then a scenario and its argument.
 */
final class Scenarios {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Schema ITEM =
      Schema.builder().addInt64Field("id").addNullableStringField("name").build();

  public static void main(String[] arguments) throws IOException {
    int count = arguments.length;
    String[] flags = Arrays.copyOf(arguments, count - 2);
    if (arguments[count - 2].equals("rerun")) {
      Rerun.run(flags, arguments[count - 1]);
      return;
    }
    Pipeline pipeline = Jobs.create(flags);
    try {
      build(pipeline, arguments[count - 2], arguments[count - 1]);
    } catch (TiebeamException e) {
      System.out.println("refused: " + e.getMessage());
      return;
    }
    Jobs.finish(pipeline);
  }

  private static void build(Pipeline pipeline, String scenario, String argument)
      throws IOException {
    switch (scenario) {
      case "steps" -> steps(pipeline, JSON.readTree(argument));
      case "lines" -> Jobs.print(pipeline.apply(ReadText.of(argument)), row -> row.getString(0));
      case "strings" -> strings(pipeline, argument);
      case "listed" -> listed(pipeline, argument);
      case "types" -> Types.build(pipeline, argument);
      case "bad_rows" -> badRows(pipeline, argument);
      case "offsets" -> offsets(pipeline, argument);
      case "batches" -> batches(pipeline, argument);
      case "crossed" -> crossed(pipeline);
      case "query" -> query(pipeline, argument);
      case "ignored_output" -> pipeline.apply(readNumbers(argument));
      default -> throw new IllegalArgumentException(scenario);
    }
  }

  private static void strings(Pipeline pipeline, String name) {
    PCollectionTuple outputs = pipeline.apply(Transform.named(name).withAllOutputs());
    Jobs.print(outputs.<String>get("output"), text -> text);
  }

  /** Needs no Arrow library, since the text keeps its length. */
  private static byte[] penToInk(Row row) {
    String stream = new String(row.getBytes("batch"), StandardCharsets.ISO_8859_1);
    return stream.replace("pen", "ink").getBytes(StandardCharsets.ISO_8859_1);
  }

  private static void batches(Pipeline pipeline, String path) {
    PCollection<Row> rows =
        pipeline
            .apply(ReadText.of(path))
            .apply(ToArrow.create())
            .apply(MapElements.into(TypeDescriptor.of(byte[].class)).via(Scenarios::penToInk))
            .apply(FromArrow.of("line STRING NOT NULL"));
    Jobs.print(rows, row -> row.getString(0));
  }

  /** Prints the lines that only one of two files has. */
  private static void crossed(Pipeline pipeline) {
    PCollection<Row> a = pipeline.apply("a", ReadText.of("a.txt"));
    PCollection<Row> b = pipeline.apply("b", ReadText.of("b.txt"));
    Join only = Join.create().withOn("line").withType("anti");
    Jobs.print(
        PCollectionRowTuple.of("left", a, "right", b).apply("only a", only),
        row -> row.getString(0));
    Jobs.print(
        PCollectionRowTuple.of("left", b, "right", a).apply("only b", only),
        row -> row.getString(0));
  }

  /** Gives queries no input, one and three, and writes the last one's rows. */
  private static void query(Pipeline pipeline, String sql) {
    PCollection<Row> items = Jobs.rows(pipeline, "items", List.of(Jobs.row(ITEM, 1L, "one")));
    PCollection<Row> sizes = pipeline.apply("none", Query.of("FROM read_csv('sizes.csv')"));
    PCollection<Row> total = sizes.apply("one", Query.of("SELECT sum(size) AS total FROM input"));
    PCollectionRowTuple.of("items", items, "sizes", sizes, "total", total)
        .apply("three", Query.of(sql).withParameters(Map.of("n::INT", "2")).withNumPartitions(3))
        .apply(WriteCsv.of("out/part"));
  }

  private static void listed(Pipeline pipeline, String address) {
    PCollection<Row> rows =
        pipeline
            .apply("list", ReadText.of("list.txt").withExpansionService(address))
            .apply("files", ReadText.create().withExpansionService(address));
    Jobs.print(rows, row -> row.getString(0));
  }

  private static ReadCsv readNumbers(String path) {
    return ReadCsv.of(path)
        .withSchema("n INT")
        .withHeader(false)
        .withErrorHandling(ErrorHandling.toOutput("bad"));
  }

  private static void badRows(Pipeline pipeline, String path) {
    PCollectionTuple outputs = pipeline.apply(readNumbers(path).withAllOutputs());
    outputs.get("output").apply("good", WriteCsv.of("out/good"));
    outputs.get("bad").apply("bad", WriteCsv.of("out/bad"));
  }

  /** Makes the connections that docs/streams.md describes, in fixed or sliding windows. */
  private static void offsets(Pipeline pipeline, String kind) {
    String servers = "127.0.0.1:9092";
    Duration minute = Duration.standardMinutes(1);
    Window<Row> windows =
        kind.equals("sliding")
            ? Window.into(SlidingWindows.of(minute).every(Duration.standardSeconds(1)))
            : Window.into(FixedWindows.of(minute));
    PCollectionTuple read =
        pipeline.apply(
            ReadKafka.of(servers)
                .withTopics("clicks")
                .withPositionsOutput("positions")
                .withAllOutputs());
    PCollection<Row> positions = read.get("positions");
    PCollection<Row> written =
        PCollectionRowTuple.of("input", read.<Row>get("output").apply(windows))
            .and("positions", positions)
            .apply(
                Transform.named("write_delta")
                    .withOption("path", "clicks")
                    .withOption("commit_id", "clicks"));
    PCollectionRowTuple.of("positions", positions)
        .and("written", written)
        .apply(CommitKafkaOffsets.of(servers).withConsumerConfig(Map.of("group.id", "clicks")));
  }

  /** Each step is a transform by name or from a precompiled file, or else two rows from Java. */
  private static void steps(Pipeline pipeline, JsonNode steps) {
    List<PCollection<Row>> outputs = new ArrayList<>();
    for (JsonNode step : steps) {
      PCollectionRowTuple inputs = PCollectionRowTuple.empty(pipeline);
      for (var input : step.path("inputs").properties()) {
        inputs = inputs.and(input.getKey(), outputs.get(input.getValue().asInt()));
      }
      outputs.add(apply(step, "step" + outputs.size(), inputs));
    }
  }

  private static PCollection<Row> apply(JsonNode step, String label, PCollectionRowTuple inputs) {
    if (step.has("file")) {
      return inputs.apply(label, Precompiled.of(Path.of(step.get("file").asText())));
    }
    if (step.has("name")) {
      Transform transform = Transform.named(step.get("name").asText());
      for (var option : step.path("options").properties()) {
        Object value = JSON.convertValue(option.getValue(), Object.class);
        transform = transform.withOption(option.getKey(), value);
      }
      return inputs.apply(label, transform);
    }
    List<Row> rows = List.of(Jobs.row(ITEM, 1L, "one"), Jobs.row(ITEM, 2L, null));
    PCollection<Row> items = Jobs.rows(inputs.getPipeline(), label, rows);
    long seconds = step.path("window_seconds").asLong();
    return seconds == 0
        ? items
        : items.apply(Window.into(FixedWindows.of(Duration.standardSeconds(seconds))));
  }
}
