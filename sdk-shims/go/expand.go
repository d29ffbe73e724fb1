package tiebeam

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/xlangx"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

const (
	schemaTransformURN = "beam:expansion:payload:schematransform:v1"
	handlerName        = "tiebeam"
	mainTag            = "output"
	estimatePrefix     = "tiebeam:estimate:"
)

// An expander answers the expansion request of one transform.
type expander struct {
	name    string
	payload []byte
	// Nil for a precompiled expansion.
	service *connection
	expand  func(*jobpb.ExpansionRequest) (*jobpb.ExpansionResponse, error)
}

// Beam's expansion handlers are global, so expansions take turns.
var expansions = struct {
	sync.Mutex
	count int
	// A Go type says less than the schema of the rows: nothing for Opaque, no DECIMAL precision.
	rowCoders map[beam.PCollection]*pipepb.FunctionSpec
	// What a service said of each output's size, for the transforms that read it.
	estimates map[beam.PCollection][]byte
	sources   map[beam.PCollection]sources
	// Which service made each expansion, by its namespace.
	services map[string]*connection
}{
	rowCoders: map[beam.PCollection]*pipepb.FunctionSpec{},
	estimates: map[beam.PCollection][]byte{},
	sources:   map[beam.PCollection]sources{},
	services:  map[string]*connection{},
}

func errorf(format string, arguments ...any) error {
	return &Error{fmt.Sprintf(format, arguments...)}
}

// apply adds the transform to the pipeline, and returns its main output.
func (c *call) apply(s beam.Scope, e expander) (beam.PCollection, error) {
	expansions.Lock()
	defer expansions.Unlock()
	if err := checkInputs(e.name, c.inputs); err != nil {
		return beam.PCollection{}, err
	}

	// Beam buries a handler's error under a dump of the request, so it is carried out beside it.
	var response *jobpb.ExpansionResponse
	var failure error
	xlangx.RegisterHandler(handlerName,
		func(_ context.Context, p *xlangx.HandlerParams) (*jobpb.ExpansionResponse, error) {
			response, failure = c.answer(p, e)
			return response, failure
		})

	main := beam.UnnamedOutputTag()
	if len(c.others) > 0 {
		main = mainTag
	}
	// Beam fetches the plugins that an expansion depends on from here, when the job is submitted.
	address := xlangx.Require(handlerName + xlangx.Separator)
	if e.service != nil {
		address += e.service.address
	}
	outputs, err := beam.TryCrossLanguage(
		s.Scope("tiebeam."+e.name), schemaTransformURN, e.payload, address, c.inputs, c.types(main))
	if failure != nil {
		return beam.PCollection{}, failure
	}
	if err != nil {
		return beam.PCollection{}, errorf("%s: %v", e.name, err)
	}

	origins := lineageOf(c.inputs).record(response.Transform, response.Components)
	for _, output := range outputs {
		expansions.sources[output] = origins
	}
	e.remember(outputs[main], response, c.mainTagIn(response))
	for tag, other := range c.others {
		e.remember(outputs[tag], response, tag)
		*other.target = outputs[tag]
	}
	return outputs[main], nil
}

func checkInputs(name string, inputs Inputs) error {
	for tag, input := range inputs {
		if !input.IsValid() {
			return errorf("%s: input '%s' is not a PCollection of this pipeline", name, tag)
		}
		if input.Type().Type() == reflect.TypeFor[Opaque]() && expansions.rowCoders[input] == nil {
			return errorf("%s: input '%s' has Opaque rows that passed through a step that is not "+
				"Tiebeam's: declare a struct for them", name, tag)
		}
	}
	return nil
}

func (c *call) types(main string) map[string]beam.FullType {
	types := map[string]beam.FullType{main: c.mainType}
	for tag, other := range c.others {
		types[tag] = other.elementType
	}
	return types
}

func (c *call) mainTagIn(response *jobpb.ExpansionResponse) string {
	tags := slices.Collect(maps.Keys(response.GetTransform().GetOutputs()))
	if len(tags) == 1 && len(c.others) == 0 {
		return tags[0]
	}
	return mainTag
}

func (c *call) answer(p *xlangx.HandlerParams, e expander) (*jobpb.ExpansionResponse, error) {
	request := p.Req
	mendRenamedIDs(request)
	expansions.count++
	request.Transform.UniqueName = fmt.Sprintf("%s#%d", e.name, expansions.count)
	expansions.services[request.Namespace] = e.service
	request.Transform.Annotations = map[string][]byte{}
	inputs := lineageOf(c.inputs)
	for tag, id := range request.Transform.Inputs {
		if estimate := expansions.estimates[c.inputs[tag]]; estimate != nil && inputs.mayBeTable(tag) {
			request.Transform.Annotations[estimatePrefix+tag] = estimate
		}
		if spec := expansions.rowCoders[c.inputs[tag]]; spec != nil {
			setCoder(request.Components, id, request.Namespace, spec)
		}
	}
	response, err := e.expand(request)
	if err != nil {
		return nil, err
	}
	if response.Error != "" {
		return nil, &Error{response.Error}
	}
	shareEnvironment(request, response)
	declared := map[string]*coder.Coder{}
	for _, output := range p.Outputs() {
		if output.Local == beam.UnnamedOutputTag() {
			output.Local = c.mainTagIn(response)
		}
		declared[output.Local] = output.Coder
	}
	return response, bindOutputs(e.name, request.Namespace, response, declared)
}

// setCoder gives a PCollection a coder of its own, since it may share the one that it has.
func setCoder(components *pipepb.Components, id, namespace string, spec *pipepb.FunctionSpec) {
	coderID := namespace + "_rows_" + id
	components.Coders[coderID] = &pipepb.Coder{Spec: spec}
	components.Pcollections[id].CoderId = coderID
}

func (e expander) remember(output beam.PCollection, response *jobpb.ExpansionResponse, tag string) {
	if e.service != nil { // A saved estimate is of another day's data.
		expansions.estimates[output] = response.Transform.Annotations[estimatePrefix+tag]
	}
	components := response.Components
	coderID := components.Pcollections[response.Transform.Outputs[tag]].CoderId
	if spec := components.Coders[coderID].Spec; spec.Urn == rowCoderURN {
		expansions.rowCoders[output] = spec
	}
}

// shareEnvironment names each new environment after its content. Prism fuses two steps only if
// their environments have the same id.
func shareEnvironment(request *jobpb.ExpansionRequest, response *jobpb.ExpansionResponse) {
	components := response.Components
	for id, environment := range maps.Clone(components.Environments) {
		if _, isCallers := request.Components.Environments[id]; isCallers {
			continue
		}
		// It was parsed a moment ago, so it can be written.
		content, _ := proto.MarshalOptions{Deterministic: true}.Marshal(environment)
		shared := fmt.Sprintf("tiebeam_%.8x", sha256.Sum256(content))
		delete(components.Environments, id)
		components.Environments[shared] = environment

		rename := func(reference *string) {
			if *reference == id {
				*reference = shared
			}
		}
		rename(&response.Transform.EnvironmentId)
		for _, transform := range components.Transforms {
			rename(&transform.EnvironmentId)
		}
		for _, strategy := range components.WindowingStrategies {
			rename(&strategy.EnvironmentId)
		}
	}
}
