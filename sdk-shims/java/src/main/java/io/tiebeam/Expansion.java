package io.tiebeam;

import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Function;
import org.apache.beam.model.expansion.v1.ExpansionApi.DiscoverSchemaTransformRequest;
import org.apache.beam.model.expansion.v1.ExpansionApi.DiscoverSchemaTransformResponse;
import org.apache.beam.model.expansion.v1.ExpansionApi.ExpansionRequest;
import org.apache.beam.model.expansion.v1.ExpansionApi.ExpansionResponse;
import org.apache.beam.model.pipeline.v1.Endpoints.ApiServiceDescriptor;
import org.apache.beam.model.pipeline.v1.RunnerApi.Components;
import org.apache.beam.model.pipeline.v1.RunnerApi.Environment;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.util.construction.ExpansionServiceClient;
import org.apache.beam.sdk.util.construction.ExpansionServiceClientFactory;
import org.apache.beam.sdk.util.construction.External;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PInput;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Adds one expansion to a pipeline, standing between Beam's {@link External} and its source. */
final class Expansion {
  private static final String URN = "beam:expansion:payload:schematransform:v1";
  private static final Map<Pipeline, Map<Environment, String>> ENVIRONMENT_IDS =
      new WeakHashMap<>();

  private final String name;
  private final byte[] payload;
  private final Service service;
  private final Function<ExpansionRequest, ExpansionResponse> source;
  private ExpansionResponse answered;

  /** {@code service} is null for a precompiled expansion. */
  Expansion(
      String name,
      byte[] payload,
      Service service,
      Function<ExpansionRequest, ExpansionResponse> source) {
    this.name = name;
    this.payload = payload;
    this.service = service;
    this.source = source;
  }

  PCollectionTuple applyTo(PInput input) {
    return service == null
        ? applyExternal(input)
        : Pipeline.applyTransform(name, input, new ServedStep(service, this));
  }

  /** Null until {@link #applyExternal} has returned. */
  ExpansionResponse response() {
    return answered;
  }

  PCollectionTuple applyExternal(PInput input) {
    try (ArtifactRelay relay = service == null ? null : new ArtifactRelay(service)) {
      Client client = new Client(input, relay);
      String address = relay == null ? "" : relay.address();
      return Pipeline.applyTransform(
          name,
          RepeatedInputs.onceEach(input),
          External.of(URN, payload, address, client).withMultiOutputs());
    }
  }

  private ExpansionResponse answer(PInput input, ArtifactRelay relay, ExpansionRequest request) {
    // Runners show this name, and Beam's own is only "external" and a number.
    ExpansionRequest.Builder named = withInputPositions(request);
    String number = request.getNamespace().replaceAll("[^0-9]", "");
    named.getTransformBuilder().setUniqueName(name + "#" + number);
    RepeatedInputs.restore(named.getTransformBuilder(), input);
    Estimates.annotate(named.getTransformBuilder(), input);
    ExpansionResponse.Builder response = source.apply(named.build()).toBuilder();
    if (!response.getError().isEmpty()) {
      throw new TiebeamException(response.getError());
    }
    Map<String, Environment> added = new HashMap<>(response.getComponents().getEnvironmentsMap());
    added.keySet().removeAll(request.getComponents().getEnvironmentsMap().keySet());
    added.forEach(
        (id, value) -> {
          if (relay != null) {
            response.getComponentsBuilder().putEnvironments(id, relay.withTickets(value));
          }
          renameEnvironment(response, id, firstId(input.getPipeline(), value, id));
        });
    return response.build();
  }

  /** The map of inputs has the caller's order here, but need not on the wire. */
  private static ExpansionRequest.Builder withInputPositions(ExpansionRequest request) {
    ExpansionRequest.Builder annotated = request.toBuilder();
    int position = 0;
    for (String tag : request.getTransform().getInputsMap().keySet()) {
      ByteString number = ByteString.copyFromUtf8(Integer.toString(position++));
      annotated.getTransformBuilder().putAnnotations("tiebeam:position:" + tag, number);
    }
    return annotated;
  }

  /** Prism fuses two steps only if their environments have the same id. */
  private static synchronized String firstId(Pipeline pipeline, Environment value, String id) {
    return ENVIRONMENT_IDS
        .computeIfAbsent(pipeline, key -> new HashMap<>())
        .computeIfAbsent(value, key -> id);
  }

  private static void renameEnvironment(ExpansionResponse.Builder response, String id, String to) {
    if (id.equals(to)) {
      return;
    }
    Components before = response.getComponents();
    Components.Builder after = response.getComponentsBuilder().removeEnvironments(id);
    for (var entry : before.getTransformsMap().entrySet()) {
      if (entry.getValue().getEnvironmentId().equals(id)) {
        after.putTransforms(
            entry.getKey(), entry.getValue().toBuilder().setEnvironmentId(to).build());
      }
    }
    for (var entry : before.getWindowingStrategiesMap().entrySet()) {
      if (entry.getValue().getEnvironmentId().equals(id)) {
        after.putWindowingStrategies(
            entry.getKey(), entry.getValue().toBuilder().setEnvironmentId(to).build());
      }
    }
    if (response.getTransform().getEnvironmentId().equals(id)) {
      response.getTransformBuilder().setEnvironmentId(to);
    }
  }

  @SuppressWarnings("try") // Beam's interfaces let close() throw anything.
  private final class Client implements ExpansionServiceClientFactory, ExpansionServiceClient {
    private final PInput input;
    private final ArtifactRelay relay;

    Client(PInput input, ArtifactRelay relay) {
      this.input = input;
      this.relay = relay;
    }

    @Override
    public ExpansionServiceClient getExpansionServiceClient(ApiServiceDescriptor endpoint) {
      return this;
    }

    @Override
    public ExpansionResponse expand(ExpansionRequest request) {
      answered = answer(input, relay, request);
      return answered;
    }

    @Override
    public DiscoverSchemaTransformResponse discover(DiscoverSchemaTransformRequest request) {
      throw new UnsupportedOperationException("External only expands");
    }

    @Override
    public void close() {}
  }
}
