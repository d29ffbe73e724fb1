package io.tiebeam;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.beam.model.pipeline.v1.ExternalTransforms.SchemaTransformPayload;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.SchemaTranslation;
import org.apache.beam.sdk.util.CoderUtils;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.vendor.grpc.v1p69p0.com.google.protobuf.ByteString;

/** Encodes options, each with the type that it has: the service is the one judge of what fits. */
final class Payloads {
  private static final Pattern ABSOLUTE_PATH_OR_URL =
      Pattern.compile("/|[A-Za-z][A-Za-z0-9+.-]*://");
  private static final String WORKING_DIRECTORY = "working_directory";
  private static final Schema ERROR_HANDLING = Schema.builder().addStringField("output").build();

  private final Catalog.Entry entry;
  private final Schema.Builder fields = Schema.builder();
  private final List<Object> values = new ArrayList<>();

  private Payloads(Catalog.Entry entry) {
    this.entry = entry;
  }

  static byte[] build(Catalog.Entry entry, Map<String, Object> options) {
    Payloads payload = new Payloads(entry);
    Map<String, Object> all = new TreeMap<>(options);
    if (entry.plugin.equals("tiebeam") && entry.name.equals("query")) {
      // Paths in its SQL are found only by the service.
      String given = payload.text(WORKING_DIRECTORY, all.getOrDefault(WORKING_DIRECTORY, ""));
      all.put(WORKING_DIRECTORY, Path.of(given).toAbsolutePath());
    }
    all.forEach(payload::addOption);
    try {
      return payload.encode();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private byte[] encode() throws IOException {
    Schema schema = fields.build();
    Row row = Row.withSchema(schema).addValues(values).build();
    byte[] encoded = CoderUtils.encodeToByteArray(RowCoder.of(schema), row);
    return SchemaTransformPayload.newBuilder()
        .setIdentifier(entry.identifier)
        .setConfigurationSchema(SchemaTranslation.schemaToProto(schema, false, false))
        .setConfigurationRow(ByteString.copyFrom(encoded))
        .build()
        .toByteArray();
  }

  private void addOption(String name, Object value) {
    if (value instanceof Boolean) {
      add(name, FieldType.BOOLEAN, value);
    } else if (value instanceof Double || value instanceof Float) {
      add(name, FieldType.DOUBLE, ((Number) value).doubleValue());
    } else if (value instanceof Long || value instanceof Integer || value instanceof Short) {
      add(name, FieldType.INT64, ((Number) value).longValue());
    } else if (value instanceof ErrorHandling) {
      Row row = Row.withSchema(ERROR_HANDLING).addValue(((ErrorHandling) value).output).build();
      add(name, FieldType.row(ERROR_HANDLING), row);
    } else if (value instanceof List) {
      List<String> items =
          ((List<?>) value).stream().map(item -> text(name, item)).collect(Collectors.toList());
      add(name, FieldType.array(FieldType.STRING), items);
    } else if (value instanceof Map) {
      Map<String, String> entries = new TreeMap<>();
      ((Map<?, ?>) value).forEach((key, item) -> entries.put(text(name, key), text(name, item)));
      add(name, FieldType.map(FieldType.STRING, FieldType.STRING), entries);
    } else {
      add(name, FieldType.STRING, text(name, value));
    }
  }

  private void add(String name, FieldType type, Object value) {
    fields.addField(name, type);
    values.add(value);
  }

  private String text(String option, Object value) {
    if (!(value instanceof CharSequence || value instanceof Path)) {
      String kind = value == null ? "null" : "a " + value.getClass().getName();
      throw new TiebeamException(
          String.format("%s: option '%s' cannot hold %s", entry.name, option, kind));
    }
    String text = value.toString();
    boolean isRelativePath =
        entry.pathOptions.contains(option)
            && !text.isEmpty()
            && !ABSOLUTE_PATH_OR_URL.matcher(text).lookingAt();
    // Joined as text: Path would drop the trailing slash that makes a prefix a folder.
    return isRelativePath ? Path.of("").toAbsolutePath() + "/" + text : text;
  }
}
