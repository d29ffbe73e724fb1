package io.tiebeam;

import java.util.Set;
import org.apache.beam.model.expansion.v1.ExpansionApi.ExpansionRequest;
import org.apache.beam.model.pipeline.v1.RunnerApi.Components;
import org.apache.beam.model.pipeline.v1.RunnerApi.PTransform;
import org.apache.beam.model.pipeline.v1.RunnerApi.WindowingStrategy;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** A whole pipeline, as one service may see it. Others' payloads hold code and secrets. */
final class OptimizeRequest {
  private static final String URN = "tiebeam:optimize:v1";
  private static final String PAR_DO = "beam:transform:pardo:v1";

  private OptimizeRequest() {}

  static ExpansionRequest of(Components whole, Set<String> ownIds, boolean runnerFuses) {
    ExpansionRequest.Builder request = ExpansionRequest.newBuilder().setNamespace("optimize");
    request
        .getTransformBuilder()
        .setUniqueName("optimize")
        .getSpecBuilder()
        .setUrn(URN)
        .setPayload(ByteString.copyFromUtf8(runnerFuses ? "rewire" : "add_inputs"));
    Components.Builder sent = request.getComponentsBuilder();
    sent.putAllPcollections(whole.getPcollectionsMap());
    for (var entry : whole.getTransformsMap().entrySet()) {
      PTransform transform = entry.getValue();
      boolean isOwn =
          ownIds.contains(entry.getKey()) && transform.getSpec().getUrn().equals(PAR_DO);
      sent.putTransforms(entry.getKey(), isOwn ? transform : outline(transform));
    }
    whole
        .getWindowingStrategiesMap()
        .forEach((id, strategy) -> sent.putWindowingStrategies(id, withoutCode(strategy)));
    return request.build();
  }

  private static PTransform outline(PTransform transform) {
    PTransform.Builder outline = transform.toBuilder().clearDisplayData().clearAnnotations();
    if (outline.hasSpec()) {
      outline.getSpecBuilder().clearPayload();
    }
    return outline.build();
  }

  private static WindowingStrategy withoutCode(WindowingStrategy strategy) {
    WindowingStrategy.Builder sent = strategy.toBuilder();
    if (strategy.getWindowFn().getUrn().contains("serialized")) {
      sent.getWindowFnBuilder().clearPayload();
    }
    return sent.build();
  }
}
