package main

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"tiebeam"
)

type match struct {
	ID    int64  `beam:"id"`
	Left  string `beam:"noise"`
	Right string `beam:"noise_right"`
}

type count struct {
	N int64 `beam:"n"`
}

func printCount(row count) {
	fmt.Println("row: count", row.N)
}

func printMatch(row match) {
	fmt.Println("row: match", row.ID, row.Left, row.Right)
}

func init() {
	register.Function1x0(printCount)
	register.Function1x0(printMatch)
}

// rerun counts a join's rows. Then it gives the join a reader in Go, and runs twice more: without
// the shim's help, and with it.
func rerun(pipeline *beam.Pipeline, path string) {
	s, ctx := pipeline.Root(), context.Background()
	rows := tiebeam.ReadCsv[tiebeam.Opaque](s,
		tiebeam.ReadCsvOptions{Path: path, Schema: "id BIGINT NOT NULL, noise STRING NOT NULL"})
	joined := tiebeam.Transform[match](s, "join",
		tiebeam.Options{"on": []string{"id"}, "strategy": "shuffle"},
		tiebeam.Inputs{"left": rows, "right": rows})
	beam.ParDo0(s, printCount, tiebeam.Aggregate[count](s,
		tiebeam.AggregateOptions{Fields: []string{"count(*) AS n"}}, joined))
	printShuffled(tiebeam.Run(ctx, pipeline, universal.Execute))

	beam.ParDo0(s, printMatch, joined)
	printShuffled(universal.Execute(ctx, pipeline))
	printShuffled(tiebeam.Run(ctx, pipeline, universal.Execute))
}

func printShuffled(result beam.PipelineResult, err error) {
	must(err)
	var total int64
	for _, counter := range result.Metrics().AllMetrics().Counters() {
		if counter.Name() == "join_shuffled_bytes" {
			total += counter.Result()
		}
	}
	fmt.Println("shuffled:", total)
}
