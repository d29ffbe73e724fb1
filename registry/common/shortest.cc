#include "common/shortest.h"

#include <charconv>
#include <cmath>

namespace
{

/* From `limit` on, writing a number in full would show digits that it does not have. */
template <typename Real> void format(Real number, Real limit, char *text)
{
    Real size = std::abs(number);
    bool in_full = size == 0 || (size >= Real(1e-4) && size < limit);
    auto layout = in_full ? std::chars_format::fixed : std::chars_format::scientific;
    *std::to_chars(text, text + TB_SHORTEST_TEXT_BYTES - 1, number, layout).ptr = '\0';
}

} // namespace

void tb_format_shortest(double number, bool single, char text[TB_SHORTEST_TEXT_BYTES])
{
    if (single)
        format(static_cast<float>(number), 1e8F, text);
    else
        format(number, 1e16, text);
}
