package main

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"tiebeam"
)

type line struct {
	Text string `beam:"line"`
}

func printLine(row line) {
	fmt.Println("row:", row.Text)
}

func printString(text string) {
	fmt.Println("row:", text)
}

func init() {
	register.Function1x0(printString)
	register.Function1x0(printLine)
}

func lines(s beam.Scope, path string) {
	beam.ParDo0(s, printLine, tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{Path: path}))
}

func strings(s beam.Scope, name string) {
	beam.ParDo0(s, printString, tiebeam.Transform[string](s, name, nil, nil))
}

func listed(s beam.Scope, address string) {
	there := tiebeam.Using(&tiebeam.Service{Address: address})
	paths := tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{Path: "list.txt"}, there)
	rows := tiebeam.ReadText[line](s, tiebeam.ReadTextOptions{}, tiebeam.From("input", paths), there)
	beam.ParDo0(s, printLine, rows)
}

// query gives queries no input, one and three, and writes the last one's rows.
func query(s beam.Scope, sql string) {
	items := beam.ParDo(s, emitItems, beam.Impulse(s))
	sizes := tiebeam.Query[tiebeam.Opaque](s, tiebeam.QueryOptions{Sql: "FROM read_csv('sizes.csv')"}, nil)
	total := tiebeam.Query[tiebeam.Opaque](s,
		tiebeam.QueryOptions{Sql: "SELECT sum(size) AS total FROM input"}, tiebeam.Inputs{"input": sizes})
	rows := tiebeam.Query[tiebeam.Opaque](s, tiebeam.QueryOptions{
		Sql:           sql,
		Parameters:    map[string]string{"n::INT": "2"},
		NumPartitions: new(int64(3)),
	}, tiebeam.Inputs{"items": items, "sizes": sizes, "total": total})
	tiebeam.WriteCsv[tiebeam.Opaque](s, tiebeam.WriteCsvOptions{Path: "out/part"}, rows)
}

func badRows(s beam.Scope, path string) {
	var bad beam.PCollection
	good := tiebeam.ReadCsv[tiebeam.Opaque](s, tiebeam.ReadCsvOptions{
		Path:          path,
		Schema:        "n INT",
		Header:        new(false),
		ErrorHandling: tiebeam.ErrorHandling{Output: "bad"},
	}, tiebeam.Also[tiebeam.Opaque]("bad", &bad))
	tiebeam.WriteCsv[tiebeam.Opaque](s, tiebeam.WriteCsvOptions{Path: "out/good"}, good)
	tiebeam.WriteCsv[tiebeam.Opaque](s, tiebeam.WriteCsvOptions{Path: "out/bad"}, bad)
}

func wrongStruct(s beam.Scope, schema string) {
	tiebeam.ReadCsv[item](s, tiebeam.ReadCsvOptions{Path: "in.csv", Schema: schema})
}

func lostSchema(s beam.Scope, path string) {
	rows := tiebeam.ReadText[tiebeam.Opaque](s, tiebeam.ReadTextOptions{Path: path})
	windowed := beam.WindowInto(s, window.NewFixedWindows(time.Minute), rows)
	tiebeam.Filter[line](s, tiebeam.FilterOptions{Keep: "true"}, windowed)
}
