package io.tiebeam;

import java.util.Map;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi.FunctionSpec;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.runners.AppliedPTransform;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.util.construction.PTransformTranslation.TransformPayloadTranslator;
import org.apache.beam.sdk.util.construction.SdkComponents;
import org.apache.beam.sdk.util.construction.TransformPayloadTranslatorRegistrar;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PInput;

/**
 * A composite around one expansion by a service. Beam validates it only when the pipeline is about
 * to run, and translates it just after its leaves: the two moments that {@link Optimizer} needs.
 */
final class ServedStep extends PTransform<PInput, PCollectionTuple> {
  final transient Service service;

  /** The ids of the expansion's transforms, once it is applied. */
  transient Set<String> transformIds;

  private final transient Expansion expansion;
  private transient Optimizer optimizer;

  ServedStep(Service service, Expansion expansion) {
    this.service = service;
    this.expansion = expansion;
  }

  @Override
  public PCollectionTuple expand(PInput input) {
    PCollectionTuple outputs = expansion.applyExternal(input);
    Estimates.remember(expansion.response().getTransform(), outputs);
    transformIds = Set.copyOf(expansion.response().getComponents().getTransformsMap().keySet());
    optimizer = Optimizer.of(input.getPipeline());
    optimizer.add(this);
    return outputs;
  }

  @Override
  public void validate(PipelineOptions options) {
    if (optimizer != null) { // Null if the program went on after a refusal.
      optimizer.prepareRun(this, options);
    }
  }

  /** Found by Beam through {@link java.util.ServiceLoader}. */
  public static final class Registrar implements TransformPayloadTranslatorRegistrar {
    @Override
    public Map<Class<ServedStep>, Translator> getTransformPayloadTranslators() {
      return Map.of(ServedStep.class, new Translator());
    }
  }

  static final class Translator implements TransformPayloadTranslator<ServedStep> {
    @Override
    public String getUrn() {
      return "tiebeam:served_step:v1";
    }

    /** Gives no spec, so runners see a plain composite. */
    @Override
    public FunctionSpec translate(
        AppliedPTransform<?, ?, ServedStep> applied, SdkComponents graph) {
      ServedStep step = applied.getTransform();
      if (step.optimizer != null) {
        step.optimizer.patch(step, graph);
      }
      return null;
    }
  }
}
