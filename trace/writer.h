/* Writes a trace through a shared file mapping, so that whatever was added survives a kill.
 *
 * Any thread may call these functions. A lane belongs to one thread at a time, and adding to it
 * takes no lock and no system call until its chunk is full. The writer owns its lanes. A forked
 * child does not inherit the mappings: it must forget the writer without calling anything here. */
#ifndef MEMTRACE_TRACE_WRITER_H
#define MEMTRACE_TRACE_WRITER_H

#include "trace/error.h"
#include "trace/format.h"
#include "trace/records.h"

typedef struct mt_writer mt_writer;
typedef struct mt_lane mt_lane;

typedef struct {
    uint64_t run_id;
    uint64_t pid;
    uint64_t start_ns;
    uint64_t wall_ns;
    uint64_t limit_bytes; /* of the file; 0 for none */
} mt_writer_options;

/* Never replaces a file, whose writer may have it mapped. On failure errno says why. */
mt_writer *mt_writer_create(const char *path, const mt_writer_options *options, mt_error *error);

/* Writes to an empty file that the caller keeps open as `fd`, with no size limit. */
mt_writer *mt_writer_adopt(int fd, const mt_writer_options *options, mt_error *error);

/* Each returns the new id, or 0 if there was no room. None looks for an equal definition. Long
 * texts are cut. `native` and `python` are laid out as in mt_stack. */
uint64_t mt_writer_string(mt_writer *writer, const char *text);
uint64_t mt_writer_module(mt_writer *writer, const char *path, const char *build_id);
uint64_t mt_writer_stack(mt_writer *writer, const uint64_t *native, size_t native_count,
                         const uint64_t *python, size_t python_count);

/* `device` is -1 for a fact of the process. */
bool mt_writer_fact(mt_writer *writer, int device, const char *key, const char *value);
bool mt_writer_define(mt_writer *writer, const mt_definition *definition);

/* Adds an event under a lock, for rare events and for tests. Events may come in any order. Like
 * mt_lane_add, returns false and counts a loss if there was no room. */
bool mt_writer_add(mt_writer *writer, const mt_event *event);

/* A released lane goes to the next taker with its unfinished chunk. NULL if out of memory. */
mt_lane *mt_lane_take(mt_writer *writer);
void mt_lane_release(mt_lane *lane);
bool mt_lane_add(mt_lane *lane, const mt_event *event);

/* True if the next mt_lane_add will be slow, because it begins a chunk. */
bool mt_lane_needs_chunk(const mt_lane *lane);

void mt_writer_count_lost(mt_writer *writer, uint64_t records);
uint64_t mt_writer_lost(const mt_writer *writer);
void mt_writer_mark_alive(mt_writer *writer, uint64_t now_ns);

/* Whether the size limit has begun to remove old detail. */
bool mt_writer_has_removed(const mt_writer *writer);

/* Why the file can no longer grow, or NULL while it can. */
const char *mt_writer_stop_reason(const mt_writer *writer);
/* Once there is a reason: what the user can do about it, as a sentence without its full stop. */
const char *mt_writer_stop_remedy(const mt_writer *writer);

/* Marks the clean end, seals the chunks that no thread holds and trims the file. Threads that
 * still hold a lane can go on safely, as a process does not wait for them when it exits. */
void mt_writer_finish(mt_writer *writer, uint64_t end_ns);

/* Frees everything, once no thread uses the writer. Without mt_writer_finish, the file is what a
 * killed process leaves. */
void mt_writer_close(mt_writer *writer);

#endif
