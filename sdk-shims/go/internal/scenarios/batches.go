package main

import (
	"bytes"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"tiebeam"
)

type arrowBatch struct {
	Batch []byte `beam:"batch"`
}

func init() {
	register.Function1x1(penToInk)
}

// penToInk needs no Arrow library, since the text keeps its length.
func penToInk(row arrowBatch) []byte {
	return bytes.ReplaceAll(row.Batch, []byte("pen"), []byte("ink"))
}

func batches(s beam.Scope, path string) {
	lines := tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{Path: path})
	streams := beam.ParDo(s, penToInk, tiebeam.ToArrow[arrowBatch](s, tiebeam.ToArrowOptions{}, lines))
	options := tiebeam.FromArrowOptions{Schema: "line STRING NOT NULL"}
	beam.ParDo0(s, printLine, tiebeam.FromArrow[line](s, options, streams))
}
