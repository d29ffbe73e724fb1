// Scenarios builds and runs the pipelines that tests/shims/contract.py checks.
//
//	scenarios [Beam's and Tiebeam's flags] SCENARIO [ARGUMENT]
//
// It prints "row: " before each result, and "refused: " before an error from the shim. With no
// --endpoint it only builds the pipeline, prints "built", and waits for its input to end.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"tiebeam"
)

var scenarios = map[string]func(s beam.Scope, argument string){
	"batches":      batches,
	"steps":        steps,
	"lines":        lines,
	"strings":      strings,
	"listed":       listed,
	"pairs":        pairs,
	"query":        query,
	"types":        types,
	"bad_rows":     badRows,
	"offsets":      offsets,
	"wrong_struct": wrongStruct,
	"lost_schema":  lostSchema,
}

func main() {
	flag.Parse()
	beam.Init()
	defer reportRefusal()

	pipeline, s := beam.NewPipelineWithRoot()
	if flag.Arg(0) == "rerun" {
		rerun(pipeline, flag.Arg(1))
		return
	}
	if flag.Arg(0) == "crossed" {
		crossed(pipeline)
		return
	}
	scenarios[flag.Arg(0)](s, flag.Arg(1))
	if *jobopts.Endpoint == "" {
		fmt.Println("built")
		io.Copy(io.Discard, os.Stdin)
	} else if _, err := tiebeam.Run(context.Background(), pipeline, universal.Execute); err != nil {
		log.Fatal(err)
	}
}

func reportRefusal() {
	cause := recover()
	var refusal *tiebeam.Error
	if err, isError := cause.(error); isError && errors.As(err, &refusal) {
		fmt.Println("refused:", err)
	} else if cause != nil {
		panic(cause)
	}
}
