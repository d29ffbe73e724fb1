package io.tiebeam;

import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.beam.model.expansion.v1.ExpansionApi.DiscoverSchemaTransformRequest;
import org.apache.beam.model.expansion.v1.ExpansionApi.DiscoverSchemaTransformResponse;
import org.apache.beam.model.expansion.v1.ExpansionApi.ExpansionRequest;
import org.apache.beam.model.expansion.v1.ExpansionApi.ExpansionResponse;
import org.apache.beam.model.expansion.v1.ExpansionServiceGrpc;
import org.apache.beam.model.jobmanagement.v1.ArtifactApi.GetArtifactRequest;
import org.apache.beam.model.jobmanagement.v1.ArtifactApi.GetArtifactResponse;
import org.apache.beam.model.jobmanagement.v1.ArtifactRetrievalServiceGrpc;
import org.apache.beam.model.pipeline.v1.RunnerApi.ArtifactInformation;
import org.apache.beam.model.pipeline.v1.RunnerApi.PTransform;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.ManagedChannel;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.Status;
import org.apache.beam.vendor.grpc.v1p69p0.io.grpc.StatusRuntimeException;

/** The client side of a running expansion service. */
final class Service {
  static final String UNIX = "unix:";

  final Catalog catalog;
  private final String address;
  private final Tls tls;

  Service(String address, Tls tls) {
    this.address = address;
    this.tls = tls;
    DiscoverSchemaTransformResponse response =
        call(
            channel ->
                ExpansionServiceGrpc.newBlockingStub(channel)
                    .discoverSchemaTransform(DiscoverSchemaTransformRequest.getDefaultInstance()));
    if (!response.getError().isEmpty()) {
      throw new TiebeamException(response.getError());
    }
    catalog = new Catalog(response);
  }

  ExpansionResponse expand(ExpansionRequest request) {
    return call(channel -> ExpansionServiceGrpc.newBlockingStub(channel).expand(request));
  }

  /** The transforms that the service changes, by id. */
  Map<String, PTransform> optimize(ExpansionRequest request) {
    ExpansionResponse response =
        call(
            channel ->
                ExpansionServiceGrpc.newBlockingStub(channel)
                    .withDeadlineAfter(1, TimeUnit.MINUTES)
                    .expand(request));
    if (!response.getError().isEmpty()) {
      throw new TiebeamException(response.getError());
    }
    return response.getComponents().getTransformsMap();
  }

  void fetch(ArtifactInformation artifact, Consumer<GetArtifactResponse> onChunk) {
    GetArtifactRequest request = GetArtifactRequest.newBuilder().setArtifact(artifact).build();
    call(
        channel -> {
          ArtifactRetrievalServiceGrpc.newBlockingStub(channel)
              .getArtifact(request)
              .forEachRemaining(onChunk);
          return null;
        });
  }

  /** Each call has a channel of its own, so that nothing is left for the caller to close. */
  private <T> T call(Function<ManagedChannel, T> method) {
    ManagedChannel channel = open();
    try {
      return method.apply(channel);
    } catch (StatusRuntimeException e) {
      Status status = e.getStatus();
      Throwable cause = status.getCause();
      throw unusable(cause == null ? status.getDescription() : cause.getMessage(), e);
    } finally {
      channel.shutdownNow();
    }
  }

  private ManagedChannel open() {
    try {
      return tls.channelTo(target())
          .proxyDetector(target -> null)
          .maxInboundMessageSize(Integer.MAX_VALUE)
          .build();
    } catch (RuntimeException e) { // A bad address or TLS setting.
      throw unusable(e.getMessage(), e);
    }
  }

  /** gRPC takes a socket only by an absolute, escaped path. */
  private String target() {
    return address.startsWith(UNIX)
        ? UNIX + "//" + Path.of(address.substring(UNIX.length())).toUri().getRawPath()
        : address;
  }

  private TiebeamException unusable(String reason, Exception cause) {
    return new TiebeamException(
        "cannot use the Tiebeam service at " + address + ": " + reason, cause);
  }
}
