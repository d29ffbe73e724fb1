/* The join's subgraph. */
#ifndef TB_JOIN_GRAPH_H
#define TB_JOIN_GRAPH_H

#include <tiebeam/graph.h>

tb_status tb_join_expand(tb_graph *graph, tb_error *err);

#endif
