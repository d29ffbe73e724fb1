// Stock calls Tiebeam with Beam alone: it does not link the shim.
//
//	stock [Beam's flags] ADDRESS [smallint]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/xlang/schema"
)

type number struct {
	N int32 `beam:"n"`
}

// Beam decodes foreign rows into an unnamed struct whose fields are the columns with a capital
// letter. Only a DoFn that is called by reflection, not through package register, accepts that.
type described struct {
	N    int32  `beam:"n"`
	Text string `beam:"text"`
}

type small struct {
	N int16 `beam:"n"`
}

type summary struct {
	Text *string `beam:"text"`
}

type queryOptions struct {
	SQL string `beam:"sql"`
}

type filterOptions struct {
	Keep string `beam:"keep"`
}

type selectOptions struct {
	Fields []string `beam:"fields"`
}

func emitNumbers(_ []byte, emit func(number)) {
	emit(number{-2})
	emit(number{7})
}

func printRow(row described) {
	fmt.Printf("row: %d %s\n", row.N, row.Text)
}

func printSummary(row summary) {
	fmt.Println("row:", *row.Text)
}

func printSmall(row small) {
	fmt.Printf("row: %d\n", row.N)
}

func init() {
	beam.RegisterFunction(printSmall)
	beam.RegisterFunction(printSummary)
	register.Function2x0(emitNumbers)
	beam.RegisterFunction(printRow)
	register.Emitter1[number]()
}

func main() {
	flag.Parse()
	beam.Init()
	address := flag.Arg(0)

	pipeline, s := beam.NewPipelineWithRoot()
	numbers := beam.ParDo(s, emitNumbers, beam.Impulse(s))
	negative := beam.CrossLanguage(s, "beam:schematransform:tiebeam:filter:v1",
		beam.CrossLanguagePayload(filterOptions{"n < 0"}), address, beam.UnnamedInput(numbers),
		beam.UnnamedOutput(typex.New(reflect.TypeFor[number]())))
	rows := schema.Transform(s, selectOptions{[]string{"n", "CAST(n AS STRING) AS text"}},
		"beam:schematransform:tiebeam:select:v1", schema.ExpansionAddr(address),
		schema.Input("input", negative[beam.UnnamedOutputTag()]),
		schema.UnnamedOutputType(typex.New(reflect.TypeFor[described]())))
	beam.ParDo0(s, printRow, rows[beam.UnnamedOutputTag()])
	total := schema.Transform(s, queryOptions{"SELECT 'sum ' || sum(n) AS text FROM numbers"},
		"beam:schematransform:tiebeam:query:v1", schema.ExpansionAddr(address),
		schema.Input("numbers", numbers), schema.UnnamedOutputType(typex.New(reflect.TypeFor[summary]())))
	beam.ParDo0(s, printSummary, total[beam.UnnamedOutputTag()])
	if flag.Arg(1) == "smallint" {
		narrow := schema.Transform(s, selectOptions{[]string{"CAST(n AS SMALLINT) AS n"}},
			"beam:schematransform:tiebeam:select:v1", schema.ExpansionAddr(address),
			schema.Input("input", numbers), schema.UnnamedOutputType(typex.New(reflect.TypeFor[small]())))
		beam.ParDo0(s, printSmall, narrow[beam.UnnamedOutputTag()])
	}
	if _, err := universal.Execute(context.Background(), pipeline); err != nil {
		log.Fatal(err)
	}
}
