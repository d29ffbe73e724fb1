import io.tiebeam.transforms.Aggregate;
import io.tiebeam.transforms.Join;
import io.tiebeam.transforms.ReadCsv;
import java.util.function.Supplier;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.PipelineRunner;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionRowTuple;
import org.apache.beam.sdk.values.Row;

/**
 * Counts a join's rows. Then it gives the join a reader in Java, and runs twice more: without the
 * shim's help, and with it.
 */
final class Rerun {
  static void run(String[] flags, String path) {
    // A LOOPBACK worker leaves in its options what Beam cannot submit again.
    Supplier<PipelineOptions> options = () -> PipelineOptionsFactory.fromArgs(flags).create();
    Pipeline pipeline = Pipeline.create(options.get());
    PCollection<Row> rows =
        pipeline.apply(ReadCsv.of(path).withSchema("id BIGINT NOT NULL, noise STRING NOT NULL"));
    PCollection<Row> joined =
        PCollectionRowTuple.of("left", rows, "right", rows)
            .apply(Join.create().withOn("id").withStrategy("shuffle"));
    PCollection<Row> count = joined.apply(Aggregate.create().withFields("count(*) AS n"));
    Jobs.print(count, row -> "count " + row.getInt64(0));
    printShuffled(pipeline.run(options.get()));

    Jobs.print(joined, row -> String.format("match %s %s %s", row.getValues().toArray()));
    printShuffled(PipelineRunner.fromOptions(options.get()).run(pipeline));
    printShuffled(pipeline.run(options.get()));
    System.exit(0);
  }

  private static void printShuffled(PipelineResult result) {
    if (result.waitUntilFinish() != PipelineResult.State.DONE) {
      System.exit(1);
    }
    long total = 0;
    for (var counter : result.metrics().allMetrics().getCounters()) {
      if (counter.getName().getName().equals("join_shuffled_bytes")) {
        total += counter.getAttempted();
      }
    }
    System.out.println("shuffled: " + total);
  }
}
