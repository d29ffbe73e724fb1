package main

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"tiebeam"
)

// crossed prints the lines that only one of two files has. It runs without the shim's help.
func crossed(pipeline *beam.Pipeline) {
	s := pipeline.Root()
	a := tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{Path: "a.txt"})
	b := tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{Path: "b.txt"})
	for _, inputs := range []tiebeam.Inputs{{"left": a, "right": b}, {"left": b, "right": a}} {
		options := tiebeam.Options{"on": []string{"line"}, "type": "anti"}
		beam.ParDo0(s, printLine, tiebeam.Transform[line](s, "join", options, inputs))
	}
	_, err := universal.Execute(context.Background(), pipeline)
	must(err)
}
