package io.tiebeam;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.beam.model.pipeline.v1.RunnerApi;
import org.apache.beam.sdk.values.PCollectionTuple;
import org.apache.beam.sdk.values.PInput;
import org.apache.beam.sdk.values.PValue;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Carries a service's size estimates from one expansion's outputs to the next one's inputs. */
final class Estimates {
  private static final String ANNOTATION = "tiebeam:estimate:";
  private static final Map<PValue, ByteString> KNOWN =
      Collections.synchronizedMap(new WeakHashMap<>());

  private Estimates() {}

  static void annotate(RunnerApi.PTransform.Builder request, PInput input) {
    for (var entry : input.expand().entrySet()) {
      ByteString estimate = KNOWN.get(entry.getValue());
      if (estimate != null) {
        request.putAnnotations(ANNOTATION + entry.getKey().getId(), estimate);
      }
    }
  }

  static void remember(RunnerApi.PTransform response, PCollectionTuple outputs) {
    for (var entry : outputs.getAll().entrySet()) {
      String key = ANNOTATION + entry.getKey().getId();
      KNOWN.put(entry.getValue(), response.getAnnotationsOrDefault(key, null));
    }
  }
}
