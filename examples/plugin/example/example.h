/* The parts of the plugin `example`, one to a file. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <tiebeam/plugin.h>

extern const tb_transform example_batch, example_primes, example_scale, example_spread,
    example_tag_bundle;
extern const tb_function example_luhn;

/* Turns the input's rows into KV<STRING, BIGINT>, by their fields `key` and `value`, and drops
 * those in which either is null. A transform that calls this lists example_pair among its DoFns. */
tb_status example_pairs(tb_graph *graph, const tb_collection **out, tb_error *err);
extern const tb_dofn example_pair;

#endif
