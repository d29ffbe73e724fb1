/* tiebeam describe */
#include "catalog.h"
#include "commands.h"

enum {
    LINE_COLUMNS = 80
};

static void print_wrapped(const char *text, int indent)
{
    size_t column = 0;
    while (*text) {
        size_t word = strcspn(text, " \n");
        if (column && column + 1 + word > LINE_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        int gap = column ? 1 : word ? indent : 0;
        printf("%*s%.*s", gap, "", (int)word, text);
        column += (size_t)gap + word;
        text += word;
        if (*text == '\n') {
            putchar('\n');
            column = 0;
        }
        text += *text != '\0';
    }
    if (column)
        putchar('\n');
}

static void print_option(const tb_option *option)
{
    printf("  %s (", option->name);
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        printf("%s%s", choice == option->choices ? "" : "|", *choice);
    if (!option->choices)
        printf("%s", option->flags & TB_OPT_PATH && option->type == TB_OPT_STRING
                         ? "path"
                         : tb_catalog_option_type(option));
    if (option->flags & TB_OPT_REQUIRED)
        printf(", required");
    if (option->flags & TB_OPT_SECRET)
        printf(", secret");
    if (option->fallback) {
        /* Quoted, since a default may be a comma or a line feed. */
        json_t *fallback = json_string(option->fallback);
        printf(", default ");
        json_dumpf(fallback, stdout, JSON_ENCODE_ANY);
        json_decref(fallback);
    }
    puts(")");
    print_wrapped(option->doc, 6);
}

static void print_entry(const tb_entry *entry)
{
    printf("%s\n\n", entry->urn);
    print_wrapped(entry->transform.doc, 0);
    printf("\nInputs:%s", entry->input_count ? "" : " none");
    if (entry->caller_names_inputs)
        printf(" %s, named by the caller",
               entry->input_is_optional[0] ? "any number" : "one or more");
    for (size_t i = 0; !entry->caller_names_inputs && i < entry->input_count; i++)
        printf("%s %s%s", i ? "," : "", entry->input_tags[i],
               entry->input_is_optional[i] ? " (optional)" : "");
    printf("\n\nOptions:%s\n", entry->option_count ? "" : " none");
    for (size_t i = 0; i < entry->option_count; i++)
        print_option(&entry->transform.options[i]);
}

static tb_status run(const tb_invocation *call, tb_error *err)
{
    tb_registry *registry;
    TB_TRY(tb_cli_open_registry(call, &registry, err));
    const tb_entry *entry;
    tb_status status = tb_registry_find(registry, call->arguments[0], &entry, err);
    if (status == TB_OK && tb_flag_is_set(call, "json"))
        status = tb_cli_print_json_take(tb_catalog_json(entry), err);
    else if (status == TB_OK)
        print_entry(entry);
    tb_registry_free(registry);
    return status;
}

static const tb_flag flags[] = {
    {.name = "json", .doc = "Print JSON."},
    {0},
};

const tb_command tb_describe_command = {
    .name = "describe",
    .summary = "Show a transform's inputs and options.",
    .arguments = "NAME",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
