/* The fewest digits that read back as the same number. C has no call for that, and C++ does. */
#ifndef TB_COMMON_SHORTEST_H
#define TB_COMMON_SHORTEST_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TB_SHORTEST_TEXT_BYTES = 32
};

/* Writes a finite number, as a float if `single`, with a terminator: "0.25", "3", "1e+16". */
void tb_format_shortest(double number, bool single, char text[TB_SHORTEST_TEXT_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
