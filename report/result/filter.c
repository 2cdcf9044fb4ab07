#include "report/result/filter.h"

#include "report/result/values.h"

#include <inttypes.h>

/* With every digit that was given: the two ends of a narrow window would round to one figure. */
static void append_time(char **text, uint64_t ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    size_t unit = 0;
    while (unit + 1 < MT_COUNT_OF(units) && (double)ns < units[unit].ns)
        unit++;
    mt_append(text, "%.15g %s", (double)ns / units[unit].ns, units[unit].name);
}

static void append_window(char **text, const mt_filter *filter)
{
    mt_append(text, " that began from ");
    if (filter->from_ns)
        append_time(text, filter->from_ns);
    else
        mt_append(text, "the start");
    mt_append(text, " to ");
    if (filter->to_ns)
        append_time(text, filter->to_ns);
    else
        mt_append(text, "the end");
}

char *mt_filter_text(const mt_filter *filter)
{
    bool has_window = filter->from_ns || filter->to_ns;
    if (!has_window && !filter->by_device && !filter->by_stream && !filter->by_rank)
        return NULL;
    char *text = mt_format("Only the calls");
    if (has_window)
        append_window(&text, filter);
    if (filter->by_stream)
        mt_append(&text, " on stream %" PRIu64, filter->stream);
    if (filter->by_device)
        mt_append(&text, " %s device %" PRIu64, filter->by_stream ? "of" : "on", filter->device);
    if (filter->by_rank)
        mt_append(&text, " in rank %" PRIu64, filter->rank);
    mt_append(&text, " are counted.");
    return text;
}

static json_t *count_if(bool is_given, uint64_t value)
{
    return is_given ? mt_json_count(value) : json_null();
}

json_t *mt_json_filter(const mt_filter *filter)
{
    char *text = mt_filter_text(filter);
    if (!text)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "text", mt_json_take_text(text), "from_ns",
                     count_if(filter->from_ns, filter->from_ns), "to_ns",
                     count_if(filter->to_ns, filter->to_ns), "device",
                     count_if(filter->by_device, filter->device), "stream",
                     count_if(filter->by_stream, filter->stream), "rank",
                     count_if(filter->by_rank, filter->rank));
}
