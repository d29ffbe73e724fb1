package tiebeam

import (
	"maps"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Prism fuses a lookup with the steps that make its rows, and the whole stage waits for the table.
// If two tables were looked up in each other, neither stage could start. The optimizer mends that,
// but a Go pipeline may run without it. So a join that could close such a cycle is not told the
// size of its table, and shuffles.

// A source is where some rows enter Tiebeam's steps.
type source struct {
	waitsForTable bool
	feedsTable    bool
}

type sources map[*source]bool

func (set sources) include(test func(*source) bool) bool {
	for each := range set {
		if test(each) {
			return true
		}
	}
	return false
}

// lineage holds the sources of each of a transform's inputs, by tag.
type lineage map[string]sources

func lineageOf(inputs Inputs) lineage {
	found := lineage{}
	for tag, input := range inputs {
		if expansions.sources[input] == nil {
			expansions.sources[input] = sources{{}: true}
		}
		found[tag] = expansions.sources[input]
	}
	return found
}

func (inputs lineage) mayBeTable(tag string) bool {
	if !inputs[tag].include(func(s *source) bool { return s.waitsForTable }) {
		return true
	}
	for other, set := range inputs {
		if other != tag && set.include(func(s *source) bool { return s.feedsTable }) {
			return false
		}
	}
	return true
}

// record notes a lookup if the expansion has one, and returns the sources of its outputs.
func (inputs lineage) record(transform *pipepb.PTransform, parts *pipepb.Components) sources {
	if len(inputs) == 0 {
		return sources{{}: true}
	}
	waiting, isLookup := waitingInput(transform, parts)
	all := sources{}
	for tag, set := range inputs {
		maps.Copy(all, set)
		for each := range set {
			each.waitsForTable = each.waitsForTable || (isLookup && tag == waiting)
			each.feedsTable = each.feedsTable || (isLookup && tag != waiting)
		}
	}
	if isLookup {
		return inputs[waiting]
	}
	return all
}

// waitingInput finds the input that leads straight to a step with a side input.
func waitingInput(transform *pipepb.PTransform, parts *pipepb.Components) (string, bool) {
	for tag, id := range transform.Inputs {
		if leadsToSideInput(id, parts) {
			return tag, true
		}
	}
	return "", false
}

func leadsToSideInput(id string, parts *pipepb.Components) bool {
	for _, step := range parts.GetTransforms() {
		urn := step.GetSpec().GetUrn()
		if step.Inputs["main"] != id || (urn != graphx.URNParDo && urn != graphx.URNWindow) {
			continue
		}
		if len(step.Inputs) > 1 {
			return true
		}
		for _, output := range step.Outputs {
			if leadsToSideInput(output, parts) {
				return true
			}
		}
	}
	return false
}
