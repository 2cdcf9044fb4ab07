#include "report/import/nsys_facts.h"

#include "report/symbols/patterns.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEWEST_SCHEMA = 3,
    MAX_DEVICES = 256,
    MAX_ARGUMENTS = 256,
    /* Values of CUpti_ActivityStreamFlag. */
    BLOCKING_STREAM = 1,
    NULL_STREAM = 3,
};

bool mt_nsys_read_version(const mt_tables *tables)
{
    mt_profile *profile = tables->profile;
    const char *table =
        mt_tables_have(tables, "META_DATA_EXPORT") ? "META_DATA_EXPORT" : "EXPORT_META_DATA";
    profile->tool = mt_format("Nsight Systems");
    sqlite3_stmt *row = mt_tables_select(tables, table, "name value", "");
    for (bool has_version = false; mt_tables_next(tables, row);) {
        const char *name = mt_column_text(row, 0);
        if (strcmp(name, "EXPORT_PRODUCT_VERSION") == 0 && !has_version) {
            mt_append(&profile->tool, " %.32s", mt_column_text(row, 1));
            has_version = true;
        } else if (strcmp(name, "EXPORT_SCHEMA_VERSION") == 0 &&
                   strtoull(mt_column_text(row, 1), NULL, 10) > NEWEST_SCHEMA) {
            mt_profile_fail(profile,
                            "Nsight Systems' export schema %.32s is newer than this memtrace reads "
                            "(%d.x); upgrade memtrace",
                            mt_column_text(row, 1), NEWEST_SCHEMA);
        }
    }
    if (!mt_tables_have(tables, "StringIds"))
        mt_profile_fail(profile, "this SQLite database is not an export of Nsight Systems");
    row = mt_tables_select(tables, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", "LIMIT 1");
    while (mt_tables_next(tables, row))
        profile->epoch_ns = mt_column_number(row, 0);
    return !profile->failed;
}

bool mt_nsys_setting_is_on(const mt_tables *tables, const char *name)
{
    bool is_on = false;
    sqlite3_stmt *row = mt_tables_select(tables, "META_DATA_CAPTURE", "name",
                                         "WHERE name = 'PROCESS_0:' || ? AND value = 'true'");
    if (row)
        sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    while (mt_tables_next(tables, row))
        is_on = true;
    return is_on;
}

/* Selects the rows of one process, by a clause that has its pid as the parameter. */
static sqlite3_stmt *select_for(const mt_tables *tables, const mt_profiled *process,
                                const char *table, const char *columns, const char *clause)
{
    sqlite3_stmt *rows = mt_tables_select(tables, table, columns, clause);
    if (rows)
        sqlite3_bind_int64(rows, 1, (int64_t)process->pid);
    return rows;
}

static void read_host(const mt_tables *tables, mt_profiled *process)
{
    static const char *const facts[][2] = {{"Hostname", MT_FACT_HOST},
                                           {"CpuDescription", MT_FACT_CPU},
                                           {"CudaDriverVersion", MT_FACT_DRIVER_VERSION}};
    sqlite3_stmt *row = mt_tables_select(tables, "TARGET_INFO_SYSTEM_ENV", "name value", "");
    while (mt_tables_next(tables, row)) {
        for (size_t i = 0; i < MT_COUNT_OF(facts); i++) {
            if (strcmp(mt_column_text(row, 0), facts[i][0]) == 0)
                mt_profiled_fact(process, MT_PROCESS, facts[i][1], mt_column_text(row, 1));
        }
    }
}

static void describe_gpu(mt_profiled *process, uint64_t device, sqlite3_stmt *gpu)
{
    static const char *const keys[] = {MT_FACT_GPU, MT_FACT_MEMORY_BYTES, MT_FACT_COPY_ENGINES};
    if (device >= MAX_DEVICES)
        return;
    for (int i = 0; i < (int)MT_COUNT_OF(keys); i++)
        mt_profiled_fact(process, (int)device, keys[i], mt_column_text(gpu, i));
    char *uuid = mt_format("GPU-%s", mt_column_text(gpu, 3));
    if (*mt_column_text(gpu, 3))
        mt_profiled_fact(process, (int)device, MT_FACT_UUID, uuid);
    free(uuid);
    if (!mt_column_is_null(gpu, 4) && mt_column_number(gpu, 4) == 0)
        mt_profiled_fact(process, (int)device, MT_FACT_SHARED_MEMORY, "1");
}

/* Records give CUDA's ordinal, which CUDA_VISIBLE_DEVICES makes each process's own. */
static void read_gpus(const mt_tables *tables, mt_profiled *process)
{
    sqlite3_stmt *ordinal = select_for(tables, process, "TARGET_INFO_CUDA_DEVICE", "cudaId",
                                       "WHERE pid = ? AND gpuId = ?");
    sqlite3_stmt *gpu = mt_tables_select(
        tables, "TARGET_INFO_GPU", "name totalMemory? asyncEngines? uuid? isDiscrete? id cuDevice?",
        "LIMIT 256");
    while (mt_tables_next(tables, gpu)) {
        if (ordinal)
            sqlite3_bind_int64(ordinal, 2, sqlite3_column_int64(gpu, 5));
        else
            describe_gpu(process, mt_column_number(gpu, mt_column_is_null(gpu, 6) ? 5 : 6), gpu);
        while (mt_tables_step(tables, ordinal))
            describe_gpu(process, mt_column_number(ordinal, 0), gpu);
    }
    sqlite3_finalize(ordinal);
}

static void read_streams(const mt_tables *tables, mt_profiled *process)
{
    static const char clause[] = "WHERE processId = ?";
    sqlite3_stmt *row =
        select_for(tables, process, "TARGET_INFO_CUDA_STREAM", "streamId flag", clause);
    while (mt_tables_next(tables, row)) {
        uint64_t flag = mt_column_number(row, 1);
        if (flag == BLOCKING_STREAM || flag == NULL_STREAM)
            mt_profiled_stream(process, (uint32_t)mt_column_number(row, 0),
                               flag == NULL_STREAM ? MT_STREAM_IS_DEFAULT : MT_STREAM_IS_BLOCKING);
    }
    static const char *const defaults[][2] = {{"TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId"},
                                              {"TARGET_INFO_CUDA_NULL_STREAM", "streamId"}};
    for (size_t i = 0; i < MT_COUNT_OF(defaults); i++) {
        row = select_for(tables, process, defaults[i][0], defaults[i][1], clause);
        while (mt_tables_next(tables, row))
            mt_profiled_stream(process, (uint32_t)mt_column_number(row, 0), MT_STREAM_IS_DEFAULT);
    }
}

/* `setting` is NAME="VALUE". A launcher's own variable is better than the scheduler's. */
static void take_variable(mt_profiled *process, const char *setting)
{
    const char *value = strstr(setting, "=\"");
    bool is_rank =
        mt_matches_any("RANK=* OMPI_COMM_WORLD_RANK=* PMI_RANK=* PMIX_RANK=*", setting) ||
        (!process->has_rank && mt_matches_any("SLURM_PROCID=*", setting));
    bool is_size = mt_matches_any("WORLD_SIZE=* OMPI_COMM_WORLD_SIZE=* PMI_SIZE=*", setting);
    if (!value || !(is_rank || is_size))
        return;
    char *number = mt_format("%.*s", (int)strspn(value + 2, "0123456789"), value + 2);
    mt_profiled_fact(process, MT_PROCESS, is_rank ? MT_FACT_RANK : MT_FACT_WORLD_SIZE, number);
    free(number);
}

/* The capture describes the process that nsys started, and not its children. */
static void read_launch(const mt_tables *tables, mt_profiled *process)
{
    char *command = mt_format("%s", "");
    size_t word_count = 0;
    sqlite3_stmt *row = mt_tables_select(tables, "META_DATA_CAPTURE", "name value", "");
    while (mt_tables_next(tables, row)) {
        const char *name = mt_column_text(row, 0);
        const char *value = mt_column_text(row, 1);
        if (strcmp(name, "PROCESS_0:ENVIRONMENT_VARIABLE") == 0)
            take_variable(process, value);
        else if (mt_matches_any("PROCESS_0:COMMAND PROCESS_0:ARGUMENT_*", name) &&
                 word_count < MAX_ARGUMENTS)
            mt_append(&command, "%s%.*s", word_count++ ? " " : "", MT_MAX_NAME_BYTES, value);
    }
    mt_profiled_fact(process, MT_PROCESS, MT_FACT_COMMAND, command);
    free(command);
}

static void read_process(const mt_tables *tables, mt_profiled *process, bool is_alone)
{
    mt_profiled_fact(process, MT_PROCESS, MT_FACT_PROGRAM, "The program");
    sqlite3_stmt *row = select_for(tables, process, "PROCESSES", "name", "WHERE pid = ?");
    while (mt_tables_next(tables, row))
        mt_profiled_fact(process, MT_PROCESS, MT_FACT_PROGRAM, basename(mt_column_text(row, 0)));
    if (is_alone)
        read_launch(tables, process);
    row = select_for(tables, process, "MPI_RANKS", "rank", "WHERE globalTid >> 24 & 0xffffff = ?");
    while (mt_tables_next(tables, row))
        mt_profiled_fact(process, MT_PROCESS, MT_FACT_RANK, mt_column_text(row, 0));
    read_host(tables, process);
    read_gpus(tables, process);
    read_streams(tables, process);
}

void mt_nsys_read_facts(const mt_tables *tables)
{
    const mt_profile *profile = tables->profile;
    size_t count = 0;
    for (size_t i = 0; i < profile->processes.count; i++)
        count += profile->processes.items[i]->uses_cuda;
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (profile->processes.items[i]->uses_cuda)
            read_process(tables, profile->processes.items[i], count == 1);
    }
}
