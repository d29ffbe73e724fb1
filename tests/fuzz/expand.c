/* Expand. The input is an ExpansionRequest, and the answer is an error that an SDK can read or a
 * subgraph, and the same each time. */
#include "base/table.h"
#include "data/proto.h"
#include "engine/fuzz.h"
#include "expansion/environment.h"
#include "expansion/expansion.h"
#include "proto/expansion.pb-c.h"
#include "support/transforms.h"
#include "util/utf8.h"

void fuzz(tb_bytes input, tb_arena *arena)
{
    add_file("/data/a.csv", tb_key("id,name\n1,x\n"));
    add_file("/data/k=1/b.json", tb_key("{\"id\":1,\"tags\":[\"x\"]}\n"));
    tb_buffer environment = {0}, first = {0}, second = {0};
    tb_environment_pack_blank(&environment);
    tb_expander expander = {all_transforms(), tb_buffer_bytes(&environment)};

    tb_expand(&expander, input, &first);
    const Beam__ExpansionResponse *response =
        tb_proto_unpack(&beam__expansion_response__descriptor, tb_buffer_bytes(&first), arena);
    require(response && !*response->error != !response->transform, "the answer is malformed");
    tb_bytes error = tb_key(response->error);
    require(tb_utf8_valid_prefix(error) == error.size, "the error is not UTF-8: %s", error.data);
    if (response->transform) {
        tb_expand(&expander, input, &second);
        require(tb_bytes_equal(tb_buffer_bytes(&first), tb_buffer_bytes(&second)),
                "one request has two answers");
    }
    tb_buffer_deinit(&environment);
    tb_buffer_deinit(&first);
    tb_buffer_deinit(&second);
}
