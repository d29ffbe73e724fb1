package io.tiebeam;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.regex.Pattern;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PortablePipelineOptions;

/** Tells when a job would need a private worker pool from afar, or after the pool has gone. */
final class Locality {
  private static final Pattern LOOPBACK = Pattern.compile("|localhost|127(\\.\\d+){3}|\\[::1]");
  private static final String ADVICE =
      "Choose workers that the runner starts, with --tiebeamEnvironment=process or docker; or run"
          + " `tiebeam serve` beside the runner's workers and name it in --tiebeamAddress";

  private Locality() {}

  static void requireLocalJob(PipelineOptions options) {
    if (options.getRunner().getSimpleName().contains("Dataflow")) {
      throw refusal(
          "Dataflow runs the job on other machines",
          "Dataflow starts workers only from container images: use --tiebeamEnvironment=docker and"
              + " --tiebeamImage");
    }
    PortablePipelineOptions portable = options.as(PortablePipelineOptions.class);
    if (Services.isSet(portable.getJobEndpoint()) && !isLocal(portable.getJobEndpoint())) {
      throw refusal("--jobEndpoint names another machine", ADVICE);
    }
    if (Services.isSet(portable.getOutputExecutablePath())) {
      throw refusal("--outputExecutablePath lets the job run without this program", ADVICE);
    }
  }

  private static boolean isLocal(String endpoint) {
    String host = endpoint.replaceFirst(":\\d+$", "");
    try {
      return LOOPBACK.matcher(host).matches()
          || host.equalsIgnoreCase(InetAddress.getLocalHost().getHostName());
    } catch (UnknownHostException e) {
      return false;
    }
  }

  private static TiebeamException refusal(String obstacle, String advice) {
    return new TiebeamException(
        "a private Tiebeam service runs workers only for local jobs that this program waits for,"
            + " and "
            + obstacle
            + ". "
            + advice);
  }
}
