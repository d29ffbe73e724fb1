#include "exchange/router.h"

#include "common/print.h"
#include "exchange/graphs.h"
#include "exchange/key_table.h"

enum {
    SPREADER_COUNT = 1024,
    VOTES_TO_BE_HOT = 16,
    MIN_SEEN_KEYS = 64,
    MAX_SEEN_KEYS = 1 << 19,
    MIN_BUDGET_BYTES = 1 << 20,
    MAX_BUDGET_BYTES = 32 << 20,
    /* A writer's partition is a task, the sides that it owns, and a bit for bare keys. */
    OWNED_SHIFT = 1,
    TASK_SHIFT = 3
};

/* Deals a bucket's rows to its pieces in turn, since even identical rows must spread. */
typedef struct spreader {
    uint32_t turn;
    uint32_t votes; /* For `candidate`, as in the Boyer-Moore majority vote. */
    uint64_t candidate;
} spreader;

struct tb_router {
    const tb_exchange_spec *spec;
    int side;
    tb_sender sender;
    size_t budget_bytes;
    tb_block_writer *rows;
    tb_block_writer *bare_keys;
    tb_row_keys keys;

    bool has_started;
    uint32_t first_turn;
    spreader spreaders[SPREADER_COUNT];
    tb_window window;
    tb_key_table seen; /* Keys lately sent bare in `window`. */
};

static tb_status send_block(void *self, tb_window window, uint32_t partition, tb_bytes block,
                            tb_error *err)
{
    tb_router *router = self;
    router->sender.tag = (uint8_t)(router->side | (partition & 1 ? TB_TAG_BARE_KEYS : 0));
    uint32_t task = tb_task_key(partition >> TASK_SHIFT, partition >> OWNED_SHIFT & TB_BOTH_SIDES);
    return tb_send_block(&router->sender, window, task, block, err);
}

tb_router *tb_router_new(tb_context *ctx, const tb_exchange_spec *spec, int side)
{
    tb_router *router = calloc(1, sizeof *router);
    if (!router)
        return NULL;
    router->spec = spec;
    router->side = side;
    router->sender.ctx = ctx;
    /* Rows, bare keys and seen keys each get a share, and a step may route both sides. */
    int64_t share = spec->settings.memory_limit_bytes / 8;
    router->budget_bytes = share < MIN_BUDGET_BYTES   ? MIN_BUDGET_BYTES
                           : share > MAX_BUDGET_BYTES ? MAX_BUDGET_BYTES
                                                      : (size_t)share;
    const tb_exchange_side *own = &spec->sides[side];
    tb_block_writer_spec blocks = {&own->row, own->is_carried, router->budget_bytes, send_block,
                                   router};
    router->rows = tb_block_writer_new(&blocks);
    blocks.columns = own->is_key;
    router->bare_keys = tb_block_writer_new(&blocks);
    if (router->rows && router->bare_keys)
        return router;
    tb_router_free(router);
    return NULL;
}

void tb_router_free(tb_router *router)
{
    if (!router)
        return;
    tb_block_writer_free(router->rows);
    tb_block_writer_free(router->bare_keys);
    tb_sender_deinit(&router->sender);
    tb_row_keys_deinit(&router->keys);
    tb_key_table_deinit(&router->seen);
    free(router);
}

/* Forgetting a key only sends it again, so a full table is simply replaced by a larger one. */
static tb_status see_key(tb_router *router, const tb_row_key *key, bool *is_new, tb_error *err)
{
    tb_key_table *seen = &router->seen;
    *is_new = !seen->capacity || !tb_key_table_find(seen, key)->entry;
    if (!*is_new)
        return TB_OK;
    if (tb_key_table_is_full(seen)) {
        uint64_t wanted = 4 * (uint64_t)seen->capacity + MIN_SEEN_KEYS;
        tb_block_size expected = {wanted < MAX_SEEN_KEYS ? wanted : MAX_SEEN_KEYS};
        tb_key_table_shape shape = {0, router->spec->integer_key};
        TB_TRY(tb_key_table_reset(seen, shape, expected, router->budget_bytes, err));
    }
    bool added = tb_key_table_add(seen, tb_key_table_find(seen, key), key);
    return added ? TB_OK : tb_error_nomem(err);
}

/* The part of a partition that names the task where two pieces meet. */
static uint32_t meeting(const tb_exchange_plan *plan, const tb_grid *grid, int side, uint32_t own,
                        uint32_t other)
{
    uint32_t owned = TB_BOTH_SIDES;
    if (grid->is_hot && grid < plan->grids + plan->key_buckets)
        owned = (uint32_t)(tb_grid_owner(grid, side, own) == other) << side |
                (uint32_t)(tb_grid_owner(grid, !side, other) == own) << !side;
    return tb_grid_task(grid, side, own, other) << TASK_SHIFT | owned << OWNED_SHIFT;
}

static tb_status send_bare_key(tb_router *router, const tb_exchange_plan *plan, const tb_grid *grid,
                               const tb_row_key *key, const tb_value *fields, tb_error *err)
{
    bool is_new = true;
    if (grid->is_hot)
        TB_TRY(see_key(router, key, &is_new, err));
    int other = !router->side;
    for (uint32_t piece = 0; is_new && piece < grid->pieces[other]; piece++) {
        uint32_t owner = meeting(plan, grid, other, piece, tb_grid_owner(grid, other, piece));
        TB_TRY(tb_block_writer_add(router->bare_keys, router->window, owner | 1, fields, err));
    }
    return TB_OK;
}

static void log_hot_key(const tb_router *router, const tb_value *fields)
{
    const tb_exchange_side *side = &router->spec->sides[router->side];
    tb_buffer text = {0};
    for (size_t i = 0; i < router->spec->key_count; i++) {
        const tb_field *field = &side->row.fields[side->keys[i]];
        tb_buffer_printf(&text, "%s%s=", i ? ", " : "", field->name);
        tb_print_json(&field->type, fields[side->keys[i]], &text);
    }
    tb_log(router->sender.ctx->host, TB_LOG_DEBUG, "spreading a hot key of the %s side: %.200s",
           tb_side_name(router->side), tb_buffer_text(&text));
    tb_buffer_deinit(&text);
}

static void vote(tb_router *router, spreader *spread, const tb_row_key *key, const tb_value *fields)
{
    if (spread->votes == 0)
        spread->candidate = key->hash;
    if (spread->candidate != key->hash)
        spread->votes--;
    else if (++spread->votes == VOTES_TO_BE_HOT && router->spec->route_tasks)
        log_hot_key(router, fields);
}

static tb_status route_row(tb_router *router, const tb_exchange_plan *plan, const tb_row_key *key,
                           const tb_value *fields, tb_error *err)
{
    int side = router->side;
    const tb_exchange_side *sides = router->spec->sides;
    uint32_t bucket = tb_key_bucket(plan->key_buckets, side, key);
    const tb_grid *grid = &plan->grids[bucket];
    if (sides[side].keys_only)
        return key->is_null ? TB_OK : send_bare_key(router, plan, grid, key, fields, err);
    if (key->is_null && !sides[side].keeps_unmatched)
        return TB_OK;

    uint32_t piece = 0;
    if (grid->pieces[side] > 1) {
        spreader *spread = &router->spreaders[grid->first_task % SPREADER_COUNT];
        piece = (router->first_turn + spread->turn++) % grid->pieces[side];
        if (!key->is_null && spread->votes < VOTES_TO_BE_HOT)
            vote(router, spread, key, fields);
        if (!key->is_null && tb_side_tracks_matches(&sides[!side]))
            TB_TRY(send_bare_key(router, plan, grid, key, fields, err));
    }
    for (uint32_t other = 0; other < grid->pieces[!side]; other++)
        TB_TRY(tb_block_writer_add(router->rows, router->window,
                                   meeting(plan, grid, side, piece, other), fields, err));
    return TB_OK;
}

/* Small bundles must not all favour the first piece, and a retried one should deal as before. */
static tb_status start_bundle(tb_router *router, tb_value first_row, tb_error *err)
{
    tb_buffer flat = {0};
    tb_value_flatten(&router->spec->sides[router->side].row, first_row, &flat);
    router->first_turn = (uint32_t)tb_hash_bytes(tb_buffer_bytes(&flat));
    router->has_started = true;
    memset(router->spreaders, 0, sizeof router->spreaders);
    tb_status status = tb_buffer_check(&flat, err);
    tb_buffer_deinit(&flat);
    return status;
}

tb_status tb_router_add(tb_router *router, const tb_exchange_plan *plan, tb_window window,
                        const tb_value *rows, size_t count, tb_error *err)
{
    if (count && !router->has_started)
        TB_TRY(start_bundle(router, rows[0], err));
    if (!tb_window_equal(window, router->window))
        tb_key_table_deinit(&router->seen);
    router->window = window;
    TB_TRY(tb_row_keys_read(&router->keys, router->spec, router->side, rows, count, err));
    for (size_t i = 0; i < count; i++)
        TB_TRY(route_row(router, plan, &router->keys.items[i], rows[i].items, err));
    return TB_OK;
}

tb_status tb_router_flush(tb_router *router, tb_error *err)
{
    router->has_started = false;
    tb_key_table_deinit(&router->seen);
    TB_TRY(tb_block_writer_flush(router->rows, err));
    TB_TRY(tb_block_writer_flush(router->bare_keys, err));
    tb_exchange_count(router->sender.ctx, router->spec, "shuffled_bytes",
                      router->sender.sent_bytes);
    router->sender.sent_bytes = 0;
    return TB_OK;
}
