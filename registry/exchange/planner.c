#include "exchange/planner.h"

#include <inttypes.h>

#include "exchange/key_table.h"

enum {
    LISTED_HOT_KEYS = 8,
    MIN_BUCKETS_PER_TASK = 4,
    FREE_COPY_BYTES = 1 << 20,
    /* Tasks stay as they are if the heaviest is within a sixteenth of an even one. */
    HOME_TOLERANCE = 16
};

/* A bucket that has rows. Its weights are row counts, raised where the rows are unusually wide. */
typedef struct bucket {
    uint32_t number;
    uint64_t weights[2];
    uint64_t load; /* What it adds to a task that it shares; 0 if it has its own. */
} bucket;

typedef struct planner {
    const tb_exchange_spec *spec;
    const tb_bucket_sizes *sizes;
    tb_exchange_plan *plan;
    tb_block_size totals[2];
    bucket *buckets;
    size_t bucket_count;
    uint64_t typical_right_weight;
} planner;

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

static uint64_t clamp(uint64_t number, uint64_t least, uint64_t most)
{
    return number < least ? least : number > most ? most : number;
}

/* Before compression: 8 bytes a field, and what the fields point to. */
static uint64_t plain_bytes(const planner *p, int side, tb_block_size size)
{
    return size.rows * p->spec->sides[side].carried_count * 8 + size.heap_bytes;
}

static uint64_t side_bytes(const planner *p, int side)
{
    return plain_bytes(p, side, p->totals[side]);
}

static uint64_t weigh(const planner *p, int side, tb_block_size size)
{
    if (!size.rows)
        return 0;
    uint64_t usual_row_bytes = side_bytes(p, side) / p->totals[side].rows;
    uint64_t by_bytes = plain_bytes(p, side, size) / (2 * usual_row_bytes);
    return by_bytes > size.rows ? by_bytes : size.rows;
}

static int order_descending(uint64_t weight_a, uint64_t weight_b, const bucket *a, const bucket *b)
{
    if (weight_a != weight_b)
        return weight_a > weight_b ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static int by_right_weight(const void *first, const void *second)
{
    const bucket *a = first;
    const bucket *b = second;
    return order_descending(a->weights[TB_RIGHT], b->weights[TB_RIGHT], a, b);
}

static int by_total_weight(const void *first, const void *second)
{
    const bucket *a = first;
    const bucket *b = second;
    return order_descending(a->weights[0] + a->weights[1], b->weights[0] + b->weights[1], a, b);
}

/* Leaves the buckets heaviest first. */
static void gather_buckets(planner *p)
{
    uint32_t count = p->plan->key_buckets + 2;
    for (uint32_t i = 0; i < count; i++) {
        for (int side = 0; side < 2; side++) {
            p->totals[side].rows += p->sizes[i].sides[side].rows;
            p->totals[side].heap_bytes += p->sizes[i].sides[side].heap_bytes;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const tb_block_size *sides = p->sizes[i].sides;
        if (sides[TB_LEFT].rows || sides[TB_RIGHT].rows)
            p->buckets[p->bucket_count++] = (bucket){
                i, {weigh(p, TB_LEFT, sides[TB_LEFT]), weigh(p, TB_RIGHT, sides[TB_RIGHT])}};
    }
    qsort(p->buckets, p->bucket_count, sizeof *p->buckets, by_right_weight);
    if (p->bucket_count > count / 2)
        p->typical_right_weight = p->buckets[count / 2].weights[TB_RIGHT];
    qsort(p->buckets, p->bucket_count, sizeof *p->buckets, by_total_weight);
}

/* The grid with the fewest tasks, each of which gets no more than `target`. */
static tb_grid smallest_grid(uint64_t left, uint64_t right, uint64_t target)
{
    tb_grid best = {.pieces = {UINT16_MAX, UINT16_MAX}, .is_hot = true};
    uint64_t most = clamp(2 * right / target + 2, 1, UINT16_MAX);
    for (uint64_t columns = right / target + 1; columns <= most; columns++) {
        uint64_t room = target - right / columns;
        uint64_t rows = clamp(divide_up(left, room), 1, UINT16_MAX);
        if (rows * columns < (uint64_t)best.pieces[TB_LEFT] * best.pieces[TB_RIGHT]) {
            best.pieces[TB_LEFT] = (uint16_t)rows;
            best.pieces[TB_RIGHT] = (uint16_t)columns;
        }
    }
    return best;
}

/* The same, but that a side may have to stay whole: see has_other_conditions. */
static tb_grid allowed_grid(const planner *p, uint64_t left, uint64_t right, uint64_t target)
{
    const tb_exchange_spec *spec = p->spec;
    const uint64_t weights[] = {left, right};
    bool is_whole[2];
    for (int side = 0; side < 2; side++)
        is_whole[side] = spec->has_other_conditions && weights[!side] &&
                         tb_side_tracks_matches(&spec->sides[!side]);
    if (!is_whole[TB_LEFT] && !is_whole[TB_RIGHT])
        return smallest_grid(left, right, target);
    tb_grid grid = {.pieces = {1, 1}, .is_hot = true};
    for (int side = 0; side < 2; side++) {
        /* Each piece comes with a copy of the whole side, so smaller ones would gain little. */
        uint64_t room = target - clamp(weights[!side], 0, target / 2);
        if (!is_whole[side])
            grid.pieces[side] = (uint16_t)clamp(divide_up(weights[side], room), 1, UINT16_MAX);
    }
    return grid;
}

static uint64_t grid_size(const tb_grid *grid)
{
    return (uint64_t)grid->pieces[TB_LEFT] * grid->pieces[TB_RIGHT];
}

typedef struct task_counts {
    uint64_t in_grids;
    uint64_t shared;
} task_counts;

/* Shapes every bucket's grid for tasks of weight `target`, and counts the tasks. */
static task_counts shape_grids(planner *p, uint64_t target)
{
    uint64_t in_grids = 0;
    uint64_t shared_load = 0;
    for (size_t i = 0; i < p->bucket_count; i++) {
        bucket *next = &p->buckets[i];
        tb_grid *grid = &p->plan->grids[next->number];
        uint64_t left = next->weights[TB_LEFT];
        uint64_t right = next->weights[TB_RIGHT];
        *grid = (tb_grid){.pieces = {1, 1}};
        if ((double)(left + right) > p->spec->settings.skew_factor * (double)target) {
            /* A hot bucket sends each bare key once, which leaves about as many as any other has.
             */
            if (p->spec->sides[TB_RIGHT].keys_only)
                right = clamp(p->typical_right_weight + 1, 0, clamp(right, 0, target / 4));
            *grid = allowed_grid(p, left, right, target);
        }
        next->load = grid_size(grid) == 1 ? clamp(left + right, 1, UINT64_MAX) : 0;
        shared_load += next->load;
        in_grids += next->load ? 0 : grid_size(grid);
    }
    return (task_counts){in_grids, divide_up(shared_load, target)};
}

/* The lightest tasks of which no more than `task_goal` are needed. */
static uint64_t find_target(planner *p, uint64_t task_goal)
{
    uint64_t low = (uint64_t)p->spec->settings.min_task_rows;
    uint64_t high = 0;
    for (size_t i = 0; i < p->bucket_count; i++)
        high += p->buckets[i].weights[TB_LEFT] + p->buckets[i].weights[TB_RIGHT];
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        task_counts counts = shape_grids(p, middle);
        if (counts.in_grids + counts.shared <= task_goal)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

typedef struct shared_task {
    uint64_t load;
    uint32_t number;
} shared_task;

/* Restores a min-heap after its top has grown. */
static void sink_top(shared_task *heap, size_t count)
{
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].load < heap[child].load;
        if (heap[at].load <= heap[child].load)
            return;
        shared_task lighter = heap[child];
        heap[child] = heap[at];
        heap[at] = lighter;
    }
}

/* Each grid gets its own tasks. Every other bucket, heaviest first, joins the lightest task. */
static tb_status assign_tasks(planner *p, task_counts counts, tb_error *err)
{
    shared_task *heap = calloc(counts.shared + 1, sizeof *heap);
    if (!heap)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < counts.shared; i++)
        heap[i].number = i;
    uint32_t next_task = (uint32_t)counts.shared;
    for (size_t i = 0; i < p->bucket_count; i++) {
        tb_grid *grid = &p->plan->grids[p->buckets[i].number];
        if (p->buckets[i].load) {
            grid->first_task = heap[0].number;
            heap[0].load += p->buckets[i].load;
            sink_top(heap, counts.shared);
        } else {
            grid->first_task = next_task;
            next_task += (uint32_t)grid_size(grid);
        }
    }
    p->plan->task_count = next_task ? next_task : 1;
    free(heap);
    return TB_OK;
}

/* Without skew the route tasks are even already, and their blocks can go on unopened. */
static void stay_home_if_even(planner *p)
{
    uint32_t tasks = p->spec->route_tasks;
    uint64_t home[TB_MAX_ROUTE_TASKS] = {0}, total = 0, heaviest = 0;
    if (!p->plan->may_stay_home)
        return;
    for (size_t i = 0; i < p->bucket_count; i++) {
        const bucket *next = &p->buckets[i];
        if (p->plan->grids[next->number].is_hot)
            return;
        uint64_t *load = &home[tb_home_task(next->number, tasks)];
        *load += next->load;
        total += next->load;
        heaviest = *load > heaviest ? *load : heaviest;
    }
    uint64_t even = total / p->plan->task_count;
    if (heaviest > even + even / HOME_TOLERANCE ||
        total / tasks < (uint64_t)p->spec->settings.min_task_rows)
        return;
    for (uint32_t i = 0; i < p->plan->key_buckets + 2; i++)
        p->plan->grids[i].first_task = tb_home_task(i, tasks);
    p->plan->task_count = tasks;
    p->plan->stays_home = true;
}

static uint64_t task_goal(const planner *p)
{
    const tb_exchange_settings *settings = &p->spec->settings;
    if (settings->num_partitions.present)
        return (uint64_t)settings->num_partitions.value;
    uint64_t bytes = side_bytes(p, TB_LEFT) + side_bytes(p, TB_RIGHT);
    return clamp(bytes / (uint64_t)settings->target_task_bytes, TB_DEFAULT_PARTITIONS,
                 p->plan->key_buckets / MIN_BUCKETS_PER_TASK);
}

bool tb_may_broadcast(const tb_exchange_spec *spec, uint32_t field_count, tb_block_size size)
{
    uint64_t threshold = (uint64_t)spec->settings.broadcast_threshold_bytes;
    tb_key_table_shape shape = {field_count, spec->integer_key};
    return threshold && size.rows * field_count * 8 + size.heap_bytes <= threshold &&
           tb_key_table_estimate(shape, size) <=
               tb_key_table_budget((uint64_t)spec->settings.memory_limit_bytes);
}

/* Copying a side to every task spares the other from being cut up again. That side's matches cannot
 * be tracked, and its copies should not outweigh the other side. */
static int choose_broadcast(const planner *p, uint32_t *task_count)
{
    const tb_exchange_settings *settings = &p->spec->settings;
    int side =
        side_bytes(p, TB_RIGHT) <= side_bytes(p, TB_LEFT) || p->spec->sides[TB_RIGHT].keys_only
            ? TB_RIGHT
            : TB_LEFT;
    if (tb_side_tracks_matches(&p->spec->sides[side]))
        return TB_NO_SIDE;
    uint64_t bytes = side_bytes(p, side);
    uint64_t copies = clamp(side_bytes(p, !side), FREE_COPY_BYTES, UINT64_MAX) / (bytes + 1);
    uint64_t wanted = clamp(p->plan->task_count, 1, p->spec->route_tasks);
    *task_count = (uint32_t)clamp(copies, 1, wanted ? wanted : 1);
    bool is_worthwhile =
        copies >= wanted &&
        tb_may_broadcast(p->spec, p->spec->sides[side].carried_count, p->totals[side]);
    return settings->strategy == TB_STRATEGY_BROADCAST || is_worthwhile ? side : TB_NO_SIDE;
}

static double percent(const planner *p, int side, uint32_t number)
{
    uint64_t total = p->totals[side].rows;
    return total ? 100.0 * (double)p->sizes[number].sides[side].rows / (double)total : 0;
}

static uint32_t list_hot_keys(const planner *p, bool with_grids, tb_buffer *out)
{
    uint32_t count = 0;
    for (size_t i = 0; i < p->bucket_count; i++) {
        uint32_t number = p->buckets[i].number;
        const tb_grid *grid = &p->plan->grids[number];
        if (!grid->is_hot || number >= p->plan->key_buckets || ++count > LISTED_HOT_KEYS)
            continue;
        tb_buffer_printf(out, "%s%.1f%% of left and %.1f%% of right",
                         count == 1 ? "; hot keys: " : ", ", percent(p, TB_LEFT, number),
                         percent(p, TB_RIGHT, number));
        if (with_grids)
            tb_buffer_printf(out, " over %dx%d tasks", grid->pieces[0], grid->pieces[1]);
    }
    if (count > LISTED_HOT_KEYS)
        tb_buffer_printf(out, ", and %" PRIu32 " more", count - LISTED_HOT_KEYS);
    return count;
}

static void describe(const planner *p, int broadcast_side, tb_buffer *out)
{
    if (broadcast_side == TB_NO_SIDE)
        tb_buffer_printf(out, "%s plan: shuffle into %" PRIu32 " tasks%s", p->spec->name,
                         p->plan->task_count, p->plan->stays_home ? ", with no skew to mend" : "");
    else
        tb_buffer_printf(out, "%s plan: broadcast %s", p->spec->name, tb_side_name(broadcast_side));
    for (int side = 0; side < 2; side++)
        tb_buffer_printf(out, "; %s has %" PRIu64 " rows, %" PRIu64 " bytes", tb_side_name(side),
                         p->totals[side].rows, side_bytes(p, side));
}

tb_status tb_exchange_plan_choose(tb_exchange_plan *plan, const tb_exchange_spec *spec,
                                  const tb_bucket_sizes *sizes, uint32_t *hot_keys,
                                  tb_buffer *summary, tb_error *err)
{
    planner p = {spec, sizes, plan, .buckets = calloc(plan->key_buckets + 2, sizeof(bucket))};
    if (!p.buckets)
        return tb_error_nomem(err);
    tb_exchange_plan_clear(plan);
    gather_buckets(&p);
    tb_status status = assign_tasks(&p, shape_grids(&p, find_target(&p, task_goal(&p))), err);

    uint32_t broadcast_tasks;
    int side = choose_broadcast(&p, &broadcast_tasks);
    if (status == TB_OK && side == TB_NO_SIDE)
        stay_home_if_even(&p);
    describe(&p, side, summary);
    *hot_keys = list_hot_keys(&p, side == TB_NO_SIDE, summary);
    plan->broadcast_side = side;
    if (side != TB_NO_SIDE)
        plan->task_count = broadcast_tasks;
    free(p.buckets);
    return status;
}
