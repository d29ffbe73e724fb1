/* A librdkafka handle, and the questions that it puts to the brokers. A client belongs to one
 * thread, and does not move while it is open. Its errors name the brokers and hold no secret. */
#ifndef TB_KAFKA_CLIENT_H
#define TB_KAFKA_CLIENT_H

#include "kafka/config.h"

/* Starts zeroed. */
typedef struct tb_kafka_client {
    rd_kafka_t *handle;
    tb_host *host;
    const tb_kafka_options *options;
    char trouble[512]; /* What last went wrong with a connection. */
    bool is_refused;   /* It was a login or a certificate, which waiting will not mend. */

    rd_kafka_resp_err_t undelivered; /* Why the first record that failed to arrive did. */
} tb_kafka_client;

TB_MUST_CHECK tb_status tb_kafka_open(tb_kafka_client *client, tb_host *host,
                                      const tb_kafka_options *options, tb_kafka_role role,
                                      tb_error *err);
/* Every topic handle and message must have been destroyed. */
void tb_kafka_close(tb_kafka_client *client);

/* Sets the error "Kafka at SERVERS: WHAT: CODE (the connection's trouble)", and gives TB_IO. */
TB_PRINTF(4, 5)
tb_status tb_kafka_fail(tb_kafka_client *client, rd_kafka_resp_err_t code, tb_error *err,
                        const char *what, ...);

/* Whether an error is expected of a broker that is restarting or handing over a partition. */
bool tb_kafka_is_passing(rd_kafka_resp_err_t code);

/* These two keep trying for `patience_ms`. */

/* Describes one topic, which must exist, or with NULL all of them. The caller destroys `*out`. */
TB_MUST_CHECK tb_status tb_kafka_describe(tb_kafka_client *client, const char *topic,
                                          int patience_ms, const rd_kafka_metadata_t **out,
                                          tb_error *err);

/* Replaces each entry's offset, which is a time in milliseconds, RD_KAFKA_OFFSET_BEGINNING, _END
 * or _STORED (all or none), with the offset that it stands for: negative if there is none. A
 * stored offset comes with its metadata. */
TB_MUST_CHECK tb_status tb_kafka_find_offsets(tb_kafka_client *client,
                                              rd_kafka_topic_partition_list_t *list,
                                              int patience_ms, tb_error *err);

#endif
