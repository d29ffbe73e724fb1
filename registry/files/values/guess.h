/* Telling a column's type and style from a sample of its text. A type is given only if the values
 * leave one reading, and none of them changes. */
#ifndef TB_FILES_VALUES_GUESS_H
#define TB_FILES_VALUES_GUESS_H

#include "files/values/digits.h"
#include "files/values/spelling.h"

/* What a column's values show of its type, over any number of files. Starts zeroed. */
typedef struct tb_evidence {
    uint32_t signs;
    tb_digit_tally digits;
    uint8_t fewest_decimals;
    uint8_t padded_decimals; /* The most of any value whose fraction ends in a zero. */
    uint8_t zero_fractions;  /* Bit N is set by a fraction of N zeros and nothing else. */
} tb_evidence;

/* A column in one file, which has a style of its own. Set `chosen`, and leave the rest zero. */
typedef struct tb_guess {
    tb_style chosen; /* By the user. */
    tb_style style;  /* Shown by the values that can be read in one way only. */
    tb_evidence evidence;
    uint32_t signs_by_mark[2]; /* If the decimal mark is a point, and if it is a comma. */
    char doubtful[48];         /* A value that needs a style to be read. */
} tb_guess;

/* `text` is trimmed, and neither empty nor a null. */
void tb_guess_add(tb_guess *guess, tb_bytes text);

/* The kind that the values so far have the form of, whatever else they may be; 0 with none. */
tb_kind tb_guess_form(const tb_guess *guess);

/* Whether a value such as 3,05 or -1,5 shows that the commas do not part a list. */
bool tb_guess_proves_commas(const tb_guess *guess);

/* Makes the column text if its numbers need a decimal mark that is not among `marks`. */
void tb_guess_allow_marks(tb_guess *guess, tb_style marks);

/* Adds the column, as read in `style`, to `total`. Fails if a value is ambiguous in that style. */
TB_MUST_CHECK tb_status tb_guess_settle(const tb_guess *guess, tb_style style, tb_evidence *total,
                                        tb_error *err);

/* BOOLEAN, BIGINT, DOUBLE, DATE, TIMESTAMP or STRING; 0 with no values. */
tb_kind tb_evidence_kind(const tb_evidence *evidence);

/* Why a column is STRING although it has the form of another kind; or NULL. */
const char *tb_evidence_doubt(const tb_evidence *evidence);

/* Whether a DOUBLE column would have been text, had it also held a value such as 1.10. */
bool tb_evidence_may_be_versions(const tb_evidence *evidence);

/* Whether a BIGINT column would have been text, had it also held a value that is like an id. */
bool tb_evidence_may_be_ids(const tb_evidence *evidence);

/* As +44, or 101,102,103 unless the user has `chosen` a decimal mark. `text` is not empty. */
bool tb_is_like_id(tb_bytes text, tb_style chosen);

/* Whether the column has a date that needs an order, and none that shows one. */
bool tb_guess_lacks_order(const tb_guess *guess);

/* The style that one value of a known kind shows, if any. If it needs one that it does not show,
 * both bits of that pair are added to `*needed`. */
tb_style tb_style_shown(tb_kind kind, tb_bytes text, tb_style *needed);

#endif
