package tiebeam

import (
	"context"
	"flag"
	"maps"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

const (
	optimizeURN     = "tiebeam:optimize:v1"
	optimizeTimeout = time.Minute
)

// A Runner runs a pipeline as it is, as beamx.RunWithMetrics and each runner's Execute do.
type Runner = func(context.Context, *beam.Pipeline) (beam.PipelineResult, error)

// transformsByID points into the expansions that Beam keeps, and later copies for the runner.
type transformsByID = map[string]*pipepb.PTransform

// Run runs the pipeline, leaving the columns that no later step reads out of Tiebeam's shuffles.
// A pipeline that is run in any other way gives the same result, but may shuffle more.
func Run(ctx context.Context, p *beam.Pipeline, runner Runner) (beam.PipelineResult, error) {
	// The pipeline may gain consumers afterwards, so the changes last only for this run.
	originals := map[*pipepb.PTransform]*pipepb.PTransform{}
	defer func() {
		for transform, was := range originals {
			transform.Spec, transform.Inputs = was.Spec, was.Inputs
			transform.EnvironmentId = was.EnvironmentId
		}
	}()
	changes, err := optimize(ctx, p)
	if err != nil {
		log.Infof(ctx, "The pipeline runs unoptimised: %v", err)
	}
	for transform, wanted := range changes {
		originals[transform] = &pipepb.PTransform{
			Spec: transform.Spec, Inputs: transform.Inputs, EnvironmentId: transform.EnvironmentId,
		}
		// Side inputs may come and go. Beam has yet to rename the inputs that stay.
		for tag, id := range transform.Inputs {
			if _, stays := wanted.Inputs[tag]; stays {
				wanted.Inputs[tag] = id
			}
		}
		transform.Spec, transform.Inputs = wanted.Spec, wanted.Inputs
		transform.EnvironmentId = wanted.EnvironmentId
	}
	return runner(ctx, p)
}

// optimizeMode vouches that the runner fuses any chain of our steps, unless it is Dataflow, which
// alone has a staging location.
func optimizeMode() []byte {
	if staging := flag.Lookup("staging_location"); staging != nil && staging.Value.String() != "" {
		return []byte("add_inputs")
	}
	return []byte("rewire")
}

// optimize gives what each transform should become, if it should change.
func optimize(
	ctx context.Context, p *beam.Pipeline,
) (map[*pipepb.PTransform]*pipepb.PTransform, error) {
	edges, _, err := p.Build()
	if err != nil {
		return nil, err
	}
	served := transformsByService(edges)
	if len(served) == 0 {
		return nil, nil
	}
	whole, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, optimizeTimeout)
	defer cancel()
	changes := map[*pipepb.PTransform]*pipepb.PTransform{}
	for service, own := range served {
		client := jobpb.NewExpansionServiceClient(service.channel)
		response, err := client.Expand(ctx, optimizeRequest(whole.Components, own))
		if err != nil {
			return nil, unusable(service.address, err)
		}
		if response.Error != "" {
			return nil, &Error{response.Error}
		}
		for id, changed := range response.GetComponents().GetTransforms() {
			if own[id] == nil {
				return nil, errorf("the service changed %s, which is not its own", id)
			}
			changes[own[id]] = changed
		}
	}
	return changes, nil
}

func transformsByService(edges []*graph.MultiEdge) map[*connection]transformsByID {
	expansions.Lock()
	defer expansions.Unlock()
	served := map[*connection]transformsByID{}
	for _, edge := range edges {
		if edge.External == nil || edge.External.Expanded == nil {
			continue
		}
		service := expansions.services[edge.External.Namespace]
		components, err := graphx.ExpandedComponents(edge.External.Expanded)
		if service == nil || err != nil {
			continue
		}
		if served[service] == nil {
			served[service] = transformsByID{}
		}
		maps.Copy(served[service], components.Transforms)
	}
	return served
}

// optimizeRequest holds only outlines of others' steps, whose payloads hold code and secrets.
func optimizeRequest(whole *pipepb.Components, own transformsByID) *jobpb.ExpansionRequest {
	sent := transformsByID{}
	for id, transform := range whole.Transforms {
		if own[id].GetSpec().GetUrn() == graphx.URNParDo {
			sent[id] = transform
			continue
		}
		sent[id] = &pipepb.PTransform{
			UniqueName:    transform.UniqueName,
			Inputs:        transform.Inputs,
			Outputs:       transform.Outputs,
			Subtransforms: transform.Subtransforms,
			EnvironmentId: transform.EnvironmentId,
		}
		if transform.Spec != nil {
			sent[id].Spec = &pipepb.FunctionSpec{Urn: transform.Spec.Urn}
		}
	}
	return &jobpb.ExpansionRequest{
		Namespace: "optimize",
		Transform: &pipepb.PTransform{
			UniqueName: "optimize",
			Spec:       &pipepb.FunctionSpec{Urn: optimizeURN, Payload: optimizeMode()},
		},
		Components: &pipepb.Components{
			Transforms:          sent,
			Pcollections:        whole.Pcollections,
			WindowingStrategies: whole.WindowingStrategies,
		},
	}
}
