#include "report/import/json_stream.h"

#include "report/import/files.h"
#include "report/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    PIECE_BYTES = 1 << 20,
    /* The parser holds a whole token, and a byte for each level. */
    MAX_TOKEN_BYTES = 32 << 20,
    MAX_DEPTH = 256,
};

typedef struct {
    mt_profile *profile;
    mt_json_listener listener;
    mt_json_path path;
    size_t quiet_bytes; /* read since the parser last found something */
    char text[MT_MAX_NAME_BYTES + 1];
} stream;

static void copy_cut(char *to, size_t room_bytes, const void *from, size_t length)
{
    *(char *)mempcpy(to, from, MT_MIN(length, room_bytes - 1)) = '\0';
}

static int go_on(stream *json)
{
    json->quiet_bytes = 0;
    return !json->profile->failed;
}

static int on_number(void *context, const char *text, size_t length)
{
    stream *json = context;
    if (json->path.depth <= MT_JSON_KEPT_DEPTH) {
        copy_cut(json->text, sizeof json->text, text, length);
        json->listener.value(json->listener.context, &json->path, json->text);
    }
    return go_on(json);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return on_number(context, (const char *)text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    stream *json = context;
    if (json->path.depth <= MT_JSON_KEPT_DEPTH)
        copy_cut(json->path.keys[json->path.depth - 1], MT_JSON_KEY_BYTES, text, length);
    return go_on(json);
}

static int on_start(void *context)
{
    stream *json = context;
    if (++json->path.depth > MAX_DEPTH)
        return mt_profile_fail(json->profile, "its JSON is nested more than %d deep", MAX_DEPTH);
    return on_key(json, (const unsigned char *)"", 0);
}

static int on_array_end(void *context)
{
    stream *json = context;
    json->path.depth--;
    return go_on(json);
}

static int on_object_end(void *context)
{
    stream *json = context;
    if (--json->path.depth <= MT_JSON_KEPT_DEPTH)
        json->listener.object_ended(json->listener.context, &json->path);
    return go_on(json);
}

static const yajl_callbacks callbacks = {.yajl_number = on_number,
                                         .yajl_string = on_string,
                                         .yajl_start_map = on_start,
                                         .yajl_map_key = on_key,
                                         .yajl_end_map = on_object_end,
                                         .yajl_start_array = on_start,
                                         .yajl_end_array = on_array_end};

static void fail_to_parse(mt_profile *profile, yajl_handle parser, uint64_t offset)
{
    char *cause = (char *)yajl_get_error(parser, 0, NULL, 0);
    mt_profile_fail(profile, "its JSON is not valid at byte %" PRIu64 ": %.*s",
                    offset + yajl_get_bytes_consumed(parser), (int)strcspn(cause, "\n"), cause);
    yajl_free_error(parser, (unsigned char *)cause);
}

static void parse(stream *json, yajl_handle parser, gzFile input, char *piece)
{
    mt_profile *profile = json->profile;
    for (uint64_t offset = 0; !profile->failed;) {
        int got = mt_input_read(input, profile->path, piece, PIECE_BYTES, &profile->error);
        profile->failed = got < 0;
        if (got == 0 && yajl_complete_parse(parser) != yajl_status_ok)
            mt_profile_fail(profile,
                            "the file is cut short, after %" PRIu64 " bytes of JSON; copy "
                            "it again, or let the profiler finish writing it",
                            offset);
        if (got <= 0)
            return;
        size_t skipped = offset ? 0 : mt_bom_bytes(piece, (size_t)got);
        json->quiet_bytes += (size_t)got;
        if (yajl_parse(parser, (const unsigned char *)piece + skipped, (size_t)got - skipped) ==
            yajl_status_error)
            fail_to_parse(profile, parser, offset + skipped);
        if (json->quiet_bytes > MAX_TOKEN_BYTES)
            mt_profile_fail(profile, "it has a value of more than %d MiB", MAX_TOKEN_BYTES >> 20);
        offset += (uint64_t)got;
    }
}

void mt_json_stream(mt_profile *profile, mt_json_listener listener)
{
    gzFile input = mt_input_open(profile->path, &profile->error);
    if (!input) {
        profile->failed = true;
        return;
    }
    stream json = {.profile = profile, .listener = listener};
    char *piece = mt_allocate(PIECE_BYTES);
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &json);
    /* Profilers write names as the bytes that they are. Reports make them valid. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    parse(&json, parser, input, piece);
    yajl_free(parser);
    free(piece);
    gzclose(input);
}
