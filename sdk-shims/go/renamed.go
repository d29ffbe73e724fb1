package tiebeam

import (
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
)

// mendRenamedIDs repairs a request that has one PCollection under several tags. Beam adds the
// namespace to its coder's and windowing's ids once for each tag, and other users of those ids are
// left with an earlier name.
func mendRenamedIDs(request *jobpb.ExpansionRequest) {
	components := request.Components
	for _, collection := range components.Pcollections {
		follow(request, &collection.CoderId, components.Coders)
		follow(request, &collection.WindowingStrategyId, components.WindowingStrategies)
	}
	for _, strategy := range components.WindowingStrategies {
		follow(request, &strategy.WindowCoderId, components.Coders)
	}
	for _, coder := range components.Coders {
		for i := range coder.ComponentCoderIds {
			follow(request, &coder.ComponentCoderIds[i], components.Coders)
		}
	}
}

func follow[T any](request *jobpb.ExpansionRequest, id *string, known map[string]*T) {
	name := *id
	for range len(request.Transform.Inputs) + 1 {
		if known[name] != nil {
			*id = name
			return
		}
		name += "@" + request.Namespace
	}
}
