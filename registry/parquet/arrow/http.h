/* Sends the requests that Arrow cannot make. */
#ifndef TB_PARQUET_ARROW_HTTP_H
#define TB_PARQUET_ARROW_HTTP_H

#include "parquet/arrow/adapter.h"

/* See tb_arrow_objects.send. */
TB_MUST_CHECK tb_status tb_http_send(const tb_http_request *request, tb_http_answer *answer,
                                     tb_error *err);
void tb_http_hang_up(tb_http_answer *answer);

#endif
