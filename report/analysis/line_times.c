#include "report/analysis/line_times.h"

#include "trace/format.h"

#include <stdlib.h>

/* Emptying leaves the positions behind, so one counts only if the line there has this origin. */
static mt_line_time *find(const mt_line_times *times, size_t origin)
{
    size_t at = origin < times->positions.count ? times->positions.items[origin] : SIZE_MAX;
    return at < times->lines.count && times->lines.items[at].origin == origin
               ? &times->lines.items[at]
               : NULL;
}

void mt_line_times_add(mt_line_times *times, size_t origin, uint64_t ns)
{
    mt_line_time *line = find(times, origin);
    if (!line) {
        *MT_AT(&times->positions, origin) = times->lines.count;
        line = MT_PUSH(&times->lines);
        *line = (mt_line_time){.origin = origin};
    }
    line->ns = MT_MIN(line->ns + ns, MT_MAX_NS);
}

uint64_t mt_line_times_get(const mt_line_times *times, size_t origin)
{
    const mt_line_time *line = find(times, origin);
    return line ? line->ns : 0;
}

void mt_line_times_release(mt_line_times *times)
{
    free(times->lines.items);
    free(times->positions.items);
    *times = (mt_line_times){0};
}
