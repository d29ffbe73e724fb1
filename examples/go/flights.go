// Which airlines flew most from New York in 2013, and how late were they?
//
//	python examples/flights_data.py data
//	go run -C examples/go . --data="$PWD/data" --endpoint=HOST:PORT --environment_type=LOOPBACK
//
// Every step but the printing runs in C.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"tiebeam"
)

var (
	data   = flag.String("data", "data", "The folder that examples/flights_data.py wrote.")
	output = flag.String("output", "", "Also write the result, as CSV files with this prefix.")
)

// Airline is a row of the result. The other rows never reach Go, so they need no struct.
type Airline struct {
	Name      *string  `beam:"name"`
	Flights   int64    `beam:"flights"`
	MeanDelay *float64 `beam:"mean_delay"`
	Seats     *int64   `beam:"seats"`
}

type rows = tiebeam.Opaque

func airlineTotals(s beam.Scope, folder string) beam.PCollection {
	read := func(table string, columns ...string) beam.PCollection {
		return tiebeam.ReadCsv[rows](s.Scope(table), tiebeam.ReadCsvOptions{
			Path:       filepath.Join(folder, table+".csv"),
			Columns:    columns,
			NullValues: []string{"NA"},
		})
	}
	flights := read("flights", "carrier", "tailnum", "arr_delay")
	planes := read("planes", "tailnum", "seats")
	airlines := read("airlines", "carrier", "name")

	arrived := tiebeam.Filter[rows](s, tiebeam.FilterOptions{Keep: "arr_delay IS NOT NULL"}, flights)
	withSeats := tiebeam.Join[rows](
		s, tiebeam.JoinOptions{On: []string{"tailnum"}, Type: "left"}, arrived, planes)
	named := tiebeam.Join[rows](s, tiebeam.JoinOptions{On: []string{"carrier"}}, withSeats, airlines)
	return tiebeam.Aggregate[Airline](s, tiebeam.AggregateOptions{
		GroupBy: []string{"name"},
		Fields:  []string{"count(*) AS flights", "avg(arr_delay) AS mean_delay", "sum(seats) AS seats"},
	}, named)
}

func printTable(_ []byte, next func(*Airline) bool) {
	var table []Airline
	for row := (Airline{}); next(&row); {
		table = append(table, row)
	}
	slices.SortFunc(table, func(a, b Airline) int { return cmp.Compare(b.Flights, a.Flights) })
	fmt.Printf("%-28s %8s %13s %10s\n", "airline", "flights", "minutes late", "seats")
	for _, row := range table {
		fmt.Printf("%-28s %8d %13.1f %10d\n", *row.Name, row.Flights, *row.MeanDelay, *row.Seats)
	}
}

func init() {
	register.Function2x0(printTable)
	register.Iter1[Airline]()
}

func main() {
	flag.Parse()
	beam.Init()

	pipeline, s := beam.NewPipelineWithRoot()
	totals := airlineTotals(s, *data)
	beam.ParDo0(s, printTable, beam.Impulse(s), beam.SideInput{Input: totals})
	if *output != "" {
		tiebeam.WriteCsv[rows](s, tiebeam.WriteCsvOptions{Path: *output}, totals)
	}
	if _, err := tiebeam.Run(context.Background(), pipeline, universal.Execute); err != nil {
		log.Fatal(err)
	}
}
