/* The caller's side of <tiebeam/function.h>. */
#ifndef TB_COMMON_SIGNATURE_H
#define TB_COMMON_SIGNATURE_H

#include <tiebeam/function.h>

typedef struct tb_signature {
    tb_function function; /* At this version's size. */
    tb_type parameters;   /* A row. */
    tb_type result;
} tb_signature;

/* The types live in the host. */
TB_MUST_CHECK tb_status tb_signature_read(tb_host *host, const tb_function *table,
                                          tb_signature *out, tb_error *err);

/* Calls the function. A result that is not of its declared type is TB_INTERNAL. */
TB_MUST_CHECK tb_status tb_signature_call(const tb_signature *signature,
                                          tb_function_context *context, const tb_value *args,
                                          tb_value *out, tb_error *err);

#endif
