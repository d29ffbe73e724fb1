/* The type of a column whose values are the names of folders. Programs write those, so a value has
 * a type only if it is spelt as that type is printed: 7, but not 07, +7 or 7.50. */
#ifndef TB_FILES_VALUES_FOLDER_H
#define TB_FILES_VALUES_FOLDER_H

#include <tiebeam/value.h>

/* Starts zeroed. */
typedef struct tb_folder_guess {
    uint32_t forms;
} tb_folder_guess;

/* `text` is not empty. */
void tb_folder_guess_add(tb_folder_guess *guess, tb_bytes text);

/* BOOLEAN, BIGINT, DOUBLE, DATE, TIMESTAMP or STRING. */
tb_kind tb_folder_guess_kind(const tb_folder_guess *guess);

#endif
