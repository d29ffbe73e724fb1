/* What an operator looks up in its stage's descriptor. Results live as long as the stage. */
#ifndef TB_STAGE_DESCRIPTOR_H
#define TB_STAGE_DESCRIPTOR_H

#include "operator.h"

/* How a collection's elements and windows are encoded in this stage, and how it is windowed. */
typedef struct tb_encoding {
    const tb_coder *element;
    const tb_coder *window;
    const Beam__WindowingStrategy *strategy;
} tb_encoding;

/* The operator's payload, as a message of the given type. */
TB_MUST_CHECK tb_status tb_operator_payload(tb_operator *op, const ProtobufCMessageDescriptor *type,
                                            void *message_pointer, tb_error *err);

/* The edge with this local name, or NULL. A NULL tag means the only output. */
tb_edge *tb_operator_output(const tb_operator *op, const char *tag);
tb_edge *tb_operator_input(const tb_operator *op, const char *tag);

/* The local name of the first input that is not a side input, or NULL. */
const char *tb_operator_main_tag(const tb_operator *op);
bool tb_operator_is_side_input(const tb_operator *op, const char *tag);

/* The operator whose output is this one's main input, once the stage is built; or NULL. */
const tb_operator *tb_operator_producer(const tb_operator *op);

/* Whether the descriptor says so of all its outputs. */
bool tb_operator_is_bounded(const tb_operator *op);

TB_MUST_CHECK tb_status tb_operator_encoding(const tb_operator *op, const char *input_tag,
                                             tb_encoding *out, tb_error *err);

/* The same for a collection, by its id. */
TB_MUST_CHECK tb_status tb_stage_encoding(tb_stage *stage, const char *id, tb_encoding *out,
                                          tb_error *err);

/* Finds the transform that has an input with this tag, which is unique in the pipeline. */
TB_MUST_CHECK tb_status tb_stage_find_input(const tb_stage *stage, const char *tag,
                                            const char **transform_id, const char **collection_id,
                                            tb_error *err);

/* The encoding of the main input, whose elements must be KVs, with the coder of their keys. */
TB_MUST_CHECK tb_status tb_operator_key_encoding(const tb_operator *op, tb_encoding *out,
                                                 tb_error *err);

/* The windowed coder of a data source or sink. */
TB_MUST_CHECK tb_status tb_operator_port_coder(tb_operator *op, const tb_coder **out,
                                               tb_error *err);

TB_MUST_CHECK tb_status tb_stage_coder(tb_stage *stage, const char *id, const tb_coder **out,
                                       tb_error *err);

/* What lies inside any length prefixes. */
const tb_coder *tb_coder_unwrap(const tb_coder *coder);

#endif
