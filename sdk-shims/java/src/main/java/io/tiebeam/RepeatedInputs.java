package io.tiebeam;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PInput;
import org.apache.beam.sdk.values.PValue;

/**
 * Beam's External fails if one PCollection has two tags, as in a self-join. So it sees just one.
 */
final class RepeatedInputs {
  private RepeatedInputs() {}

  static PInput onceEach(PInput input) {
    var tagged = input.expand();
    if (Set.copyOf(tagged.values()).size() == tagged.size()) {
      return input;
    }
    PCollectionTuple distinct = PCollectionTuple.empty(input.getPipeline());
    for (var entry : tagged.entrySet()) {
      if (!distinct.getAll().containsValue(entry.getValue())) {
        distinct = distinct.and(entry.getKey().getId(), (PCollection<?>) entry.getValue());
      }
    }
    return distinct;
  }

  /** Adds to the request the tags that {@link #onceEach} hid. */
  static void restore(RunnerApi.PTransform.Builder request, PInput input) {
    Map<PValue, String> ids = new HashMap<>();
    for (var entry : input.expand().entrySet()) {
      if (request.containsInputs(entry.getKey().getId())) {
        ids.put(entry.getValue(), request.getInputsOrThrow(entry.getKey().getId()));
      }
    }
    input.expand().forEach((tag, value) -> request.putInputs(tag.getId(), ids.get(value)));
  }
}
