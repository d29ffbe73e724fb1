package main

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"tiebeam"
)

// offsets makes the connections that docs/streams.md describes, in fixed or sliding windows.
func offsets(s beam.Scope, kind string) {
	servers, group := []string{"127.0.0.1:9092"}, map[string]string{"group.id": "clicks"}
	windows := window.NewFixedWindows(time.Minute)
	if kind == "sliding" {
		windows = window.NewSlidingWindows(time.Second, time.Minute)
	}
	var positions beam.PCollection
	rows := tiebeam.ReadKafka[item](s, tiebeam.ReadKafkaOptions{
		BootstrapServers: servers,
		Topics:           []string{"clicks"},
		Format:           "json",
		Schema:           "id BIGINT NOT NULL, name STRING",
		PositionsOutput:  "positions",
	}, tiebeam.Also[tiebeam.Opaque]("positions", &positions))
	written := tiebeam.WriteDelta[tiebeam.Opaque](s,
		tiebeam.WriteDeltaOptions{Path: "clicks", CommitId: "clicks"},
		beam.WindowInto(s, windows, rows), tiebeam.From("positions", positions))
	tiebeam.CommitKafkaOffsets[tiebeam.Opaque](s,
		tiebeam.CommitKafkaOffsetsOptions{BootstrapServers: servers, ConsumerConfig: group},
		positions, written)
}
