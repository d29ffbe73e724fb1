// Package tiebeam adds Tiebeam's transforms, which expand and run in C, to Apache Beam pipelines.
//
// Each transform is a function with an options struct. Its type parameter is the struct of the rows
// that it returns, or [Opaque] for rows that only other Tiebeam transforms read:
//
//	events := tiebeam.ReadCsv[tiebeam.Opaque](s, tiebeam.ReadCsvOptions{Path: "events/*.csv"})
//	clicks := tiebeam.Filter[Event](s, tiebeam.FilterOptions{Keep: "clicked"}, events)
//
// As in Beam, each function panics on a mistake, and has a Try twin that returns the error. Beam
// cannot take a step back, so discard a pipeline after an error.
package tiebeam

import (
	"maps"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

// Opaque stands in for a row struct when no Go code reads the rows. Such a PCollection can be given
// only to Tiebeam transforms.
type Opaque struct{}

// Inputs holds a transform's inputs by tag. A lone input may have any tag.
type Inputs = map[string]beam.PCollection

// Error is a mistake that Tiebeam found while the pipeline was being built.
type Error struct {
	Message string
}

func (e *Error) Error() string {
	return e.Message
}

// A CallOption changes how one transform is called.
type CallOption func(*call)

type call struct {
	service  *Service
	mainType beam.FullType
	inputs   Inputs
	others   map[string]otherOutput
}

type otherOutput struct {
	elementType beam.FullType
	target      *beam.PCollection
}

// Using expands the transform with a service other than [Default].
func Using(service *Service) CallOption {
	return func(c *call) { c.service = service }
}

// From gives the transform one of its optional inputs.
func From(tag string, input beam.PCollection) CallOption {
	return func(c *call) { c.inputs[tag] = input }
}

// Also stores a further output in target, such as the one that [ErrorHandling] names.
func Also[T any](tag string, target *beam.PCollection) CallOption {
	return func(c *call) { c.others[tag] = otherOutput{typex.New(reflect.TypeFor[T]()), target} }
}

// Returning replaces the type parameter with a type that Go cannot spell, such as a KV.
func Returning(elementType beam.FullType) CallOption {
	return func(c *call) { c.mainType = elementType }
}

func newCall[T any](inputs Inputs, with []CallOption) *call {
	c := &call{
		service:  Default,
		mainType: typex.New(reflect.TypeFor[T]()),
		inputs:   Inputs{},
		others:   map[string]otherOutput{},
	}
	maps.Copy(c.inputs, inputs)
	for _, change := range with {
		change(c)
	}
	return c
}

// Transform calls any built-in or plugin transform. The name is [PLUGIN:]NAME[:vN] or a whole
// identifier; with no version, the latest is used. The options are [Options], or a generated
// options struct.
func Transform[T any](
	s beam.Scope, name string, options any, inputs Inputs, with ...CallOption,
) beam.PCollection {
	return beam.Must(TryTransform[T](s, name, options, inputs, with...))
}

// TryTransform is [Transform], but returns an [*Error] instead of panicking.
func TryTransform[T any](
	s beam.Scope, name string, options any, inputs Inputs, with ...CallOption,
) (beam.PCollection, error) {
	c := newCall[T](inputs, with)
	remote, err := c.service.connect()
	if err != nil {
		return beam.PCollection{}, err
	}
	entry := remote.catalog.find(name)
	payload, err := buildPayload(entry, options)
	if err != nil {
		return beam.PCollection{}, err
	}
	return c.apply(s, expander{entry.name, payload, remote, remote.expand})
}
