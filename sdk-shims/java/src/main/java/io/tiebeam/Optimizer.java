package io.tiebeam;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.logging.Logger;
import org.apache.beam.model.pipeline.v1.RunnerApi.Components;
import org.apache.beam.model.pipeline.v1.RunnerApi.PTransform;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.runners.TransformHierarchy.Node;
import org.apache.beam.sdk.util.construction.PipelineTranslation;
import org.apache.beam.sdk.util.construction.SdkComponents;

/**
 * Shows each service the whole pipeline as it is about to run, so that unread columns skip
 * shuffles. Only the runner's copy of the graph changes, so nothing is left to go stale.
 */
final class Optimizer {
  // The steps, which the pipeline holds, keep each of these alive.
  private static final Map<Pipeline, WeakReference<Optimizer>> BY_PIPELINE = new WeakHashMap<>();
  // These fuse any chain of our steps.
  private static final Set<String> FUSING_RUNNERS =
      Set.of("PortableRunner", "PrismRunner", "FlinkRunner", "SparkRunner");

  private final Pipeline pipeline;
  private final List<ServedStep> steps = new ArrayList<>();
  private final Map<String, PTransform> optimized = new HashMap<>();
  private Set<List<Object>> readsWhenPlanned = Set.of();
  private SdkComponents runnersGraph;

  private Optimizer(Pipeline pipeline) {
    this.pipeline = pipeline;
  }

  static synchronized Optimizer of(Pipeline pipeline) {
    WeakReference<Optimizer> known = BY_PIPELINE.get(pipeline);
    Optimizer optimizer = known == null ? null : known.get();
    if (optimizer == null) {
      optimizer = new Optimizer(pipeline);
      BY_PIPELINE.put(pipeline, new WeakReference<>(optimizer));
    }
    return optimizer;
  }

  void add(ServedStep step) {
    steps.add(step);
  }

  /** Every step calls this once a run, and the first speaks for all. */
  void prepareRun(ServedStep caller, PipelineOptions options) {
    if (caller != steps.get(0)) {
      return;
    }
    optimized.clear();
    Map<Service, Set<String>> idsByService = new HashMap<>();
    for (ServedStep step : steps) {
      idsByService.computeIfAbsent(step.service, key -> new HashSet<>()).addAll(step.transformIds);
    }
    try {
      Components whole = PipelineTranslation.toProto(pipeline).getComponents();
      boolean fuses = FUSING_RUNNERS.contains(options.getRunner().getSimpleName());
      idsByService.forEach(
          (service, ids) ->
              optimized.putAll(service.optimize(OptimizeRequest.of(whole, ids, fuses))));
    } catch (RuntimeException e) {
      optimized.clear();
      Logger.getLogger("io.tiebeam").info("The pipeline runs unoptimised: " + e.getMessage());
    }
    readsWhenPlanned = reads();
    runnersGraph = null;
  }

  /** Changes a step's leaves, if this is the first graph to be made since {@link #prepareRun}. */
  void patch(ServedStep step, SdkComponents graph) {
    if (runnersGraph == null && !optimized.isEmpty()) {
      runnersGraph = graph;
      if (!readsWhenPlanned.containsAll(reads())) {
        optimized.clear();
      }
    }
    if (graph != runnersGraph) {
      return;
    }
    Map<String, PTransform> translated = graph.toComponents().getTransformsMap();
    Components.Builder changes = Components.newBuilder();
    for (String id : step.transformIds) {
      if (optimized.containsKey(id)) {
        changes.putTransforms(id, changed(translated.get(id), optimized.get(id)));
      }
    }
    graph.mergeFrom(changes.build(), List.of());
  }

  /** Side inputs may come and go. The inputs that stay keep the ids that this graph gave them. */
  private static PTransform changed(PTransform old, PTransform wanted) {
    PTransform.Builder changed = old.toBuilder().clearInputs();
    wanted
        .getInputsMap()
        .forEach((tag, id) -> changed.putInputs(tag, old.getInputsOrDefault(tag, id)));
    return changed.setSpec(wanted.getSpec()).setEnvironmentId(wanted.getEnvironmentId()).build();
  }

  /**
   * Each output of a step that is read, and the step that reads it. Other readers need every
   * column, so they are all null, and a runner may swap one for another.
   */
  private Set<List<Object>> reads() {
    Set<Object> outputs = new HashSet<>();
    Set<List<Object>> reads = new HashSet<>();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public void visitPrimitiveTransform(Node node) {
            Object parent = node.getEnclosingNode().getTransform();
            Object reader = parent instanceof ServedStep ? parent : null;
            if (reader != null) {
              outputs.addAll(node.getOutputs().values());
            }
            node.getInputs().values().forEach(input -> reads.add(Arrays.asList(input, reader)));
          }
        });
    reads.removeIf(read -> !outputs.contains(read.get(0)));
    return reads;
  }
}
