#include "query/explain.h"

#include "common/params.h"
#include "query/cut/step.h"
#include "query/steps/steps.h"

static const char *describe(tb_planner *p, const tb_plan_step *step)
{
    /* The words before a step's inputs, and those between them and its summary. */
    static const char *const forms[][2] = {
        [TB_STEP_READ] = {"read", " "},
        [TB_STEP_INPUT] = {"input", " "},
        [TB_STEP_COMPUTE] = {"compute", ""},
        [TB_STEP_PICK] = {"compute", ""},
        [TB_STEP_JOIN] = {"join", ": "},
        [TB_STEP_UNION] = {"union", ""},
        [TB_STEP_SHUFFLE] = {"shuffle", " "},
        [TB_STEP_PAIR] = {"shuffle", " "},
        [TB_STEP_SORT] = {"sort", " "},
        [TB_STEP_SPREAD] = {"shuffle", " "},
        [TB_STEP_GATHER] = {"gather", " in one task: "},
        [TB_STEP_BROADCAST] = {"shuffle", " "},
    };
    tb_texts inputs = {0};
    for (size_t i = 0; i < step->inputs.count; i++)
        TB_PUSH(p, &inputs, tb_format(p, " %zu", step->inputs.items[i].step->number));
    return tb_format(p, "%zu. %s%s%s%s", step->number, forms[step->kind][0],
                     tb_joined(p, inputs, ","), forms[step->kind][1],
                     step->summary ? step->summary : "");
}

const tb_collection *tb_explain_steps(tb_planner *p)
{
    tb_texts lines = {0};
    for (size_t i = 0; i < p->steps.count; i++) {
        const tb_plan_step *step = p->steps.items[i];
        TB_PUSH(p, &lines, describe(p, step));
        for (size_t j = 0; j < step->notes.count; j++)
            TB_PUSH(p, &lines, tb_format(p, "     %s", step->notes.items[j]));
    }
    const char *text = tb_joined(p, lines, "\n");

    static const tb_field plan = {"plan", {.kind = TB_STRING}};
    tb_buffer params = {0};
    tb_params_begin(&params, TB_TEXT_STEP_VERSION);
    tb_params_put_text(&params, text);
    tb_par_do_spec spec = {&tb_query_text_step, tb_nested_type(TB_ROW, &plan, 1),
                           tb_buffer_bytes(&params)};
    const tb_collection *row = tb_par_do(p->graph, "Explain", tb_impulse(p->graph, "Start"), &spec);
    tb_status status = tb_buffer_check(&params, p->err);
    tb_buffer_deinit(&params);
    tb_planner_check(p, status);
    return row;
}
