#include "report/import/python_frames.h"

#include "report/containers.h"
#include "report/symbols/owners.h"
#include "report/symbols/patterns.h"
#include "report/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SOURCE_BYTES = 4 << 20
};

/* Without its folder, a library's file can be told from the user's only by its name. */
static const char packages[] =
    "torch/* torchvision/* torchaudio/* torchmetrics/* torchrec/* torch_geometric/* triton/* "
    "numpy/* transformers/* accelerate/* diffusers/* peft/* trl/* timm/* deepspeed/* apex/* "
    "lightning/* lightning_fabric/* pytorch_lightning/* megatron/* vllm/* sglang/* flash_attn/* "
    "xformers/* einops/* safetensors/* bitsandbytes/* transformer_engine/* tqdm/* wandb/* ray/* "
    "IPython/* ipykernel/* tornado/* traitlets/* hydra/* click/* _pytest/* pluggy/* "
    "typing_extensions.py";
static const char standard_library[] =
    "contextlib.py copy.py dataclasses.py functools.py queue.py runpy.py threading.py typing.py "
    "asyncio/* collections/* concurrent/* importlib/* logging/* multiprocessing/* unittest/*";

static bool is_source(const char *path)
{
    struct stat status;
    return mt_matches_any("*.py", path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size <= MAX_SOURCE_BYTES;
}

static char *place_file(const char *file, const char *profile_path)
{
    if (mt_matches_any(packages, file))
        return mt_format(".../site-packages/%s", file);
    if (mt_matches_any(standard_library, file))
        return mt_format(".../lib/python3.x/%s", file);
    char *beside =
        mt_format("%.*s%s", (int)(basename(profile_path) - profile_path), profile_path, file);
    if (*file != '/' && !is_source(file) && is_source(beside))
        return beside;
    free(beside);
    return mt_format("%s", file);
}

bool mt_python_function_of(const char *text, const char *profile_path, mt_python_function *found)
{
    const char *closing = strstr(text, "): ");
    const char *opening = closing ? memrchr(text, '(', (size_t)(closing - text)) : NULL;
    if (!opening)
        return false;
    char *file = mt_format("%.*s", (int)(opening - text), text);
    *found = (mt_python_function){.file = place_file(file, profile_path),
                                  .function = mt_format("%s", closing + strlen("): ")),
                                  .line = (uint32_t)strtoull(opening + 1, NULL, 10)};
    found->is_users =
        mt_frame_owner(&(mt_frame){.file = found->file, .python = true}).kind == MT_OWNER_USER;
    free(file);
    return true;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || (letter & 0x80);
}

/* Blanks out a line's comment and strings, but for f-strings, which can call. `*quotes` is the
 * triple quote that is open, or 0. */
static void keep_code(char *line, int *quotes)
{
    int open = 0;
    bool is_formatted = false;
    for (char *at = line; *at; at++) {
        int letter = (unsigned char)*at;
        bool is_quote = letter == '"' || letter == '\'';
        if (!open && is_quote && at[1] == *at && at[2] == *at && (!*quotes || *quotes == letter)) {
            *quotes = *quotes ? 0 : letter;
            memset(at, ' ', 3);
        } else if (!*quotes && !open && letter == '#') {
            *at = '\0';
            return;
        } else if (!*quotes && is_quote && (!open || (open == letter && at[-1] != '\\'))) {
            is_formatted = at > line && at[-1] == 'f';
            open = open ? 0 : letter;
        } else if (*quotes || (open && !is_formatted && letter != '\\')) {
            *at = ' ';
        }
    }
}

static bool calls(const char *code, const char *callee)
{
    size_t length = strlen(callee);
    for (const char *at = code; (at = strstr(at, callee)); at++) {
        if (at[length] == '(' && (at == code || !is_in_name(at[-1])))
            return true;
    }
    return false;
}

/* The name after "def"; NULL if the code is no definition. */
static const char *defined_name(const char *code)
{
    code += strncmp(code, "async ", strlen("async ")) == 0 ? strlen("async ") : 0;
    return strncmp(code, "def ", strlen("def ")) == 0 ? code + strlen("def ") : NULL;
}

/* The module, or a function that the search is inside. */
typedef struct {
    size_t indent;
    bool has_name; /* the caller's */
    uint64_t first_line, found_line, found_count;
} block;

typedef struct {
    const mt_python_function *caller;
    MT_ARRAY(block) blocks;
    uint64_t line;
    uint64_t decorated_line; /* of the first decorator before this line; 0 if there is none */
    uint64_t answer;
} search;

/* The profile's line is the function's first, or for one that was running when the profile began,
 * any of its lines. A source in which the function lies elsewhere has changed since. */
static void close_block(search *state)
{
    const block *closed = &state->blocks.items[--state->blocks.count];
    if (closed->has_name && closed->first_line <= state->caller->line &&
        state->caller->line < state->line && closed->found_count == 1)
        state->answer = closed->found_line;
}

static void take_line(search *state, const char *line, const char *callee)
{
    size_t indent = strspn(line, " \t\r\n");
    const char *code = line + indent;
    if (!*code)
        return;
    /* A signature of several lines may close at the indent of its "def". */
    while (*code != ')' && state->blocks.count > 1 &&
           indent <= state->blocks.items[state->blocks.count - 1].indent)
        close_block(state);
    const char *name = defined_name(code);
    size_t length = strlen(state->caller->function);
    if (name) {
        *MT_PUSH(&state->blocks) = (block){
            .indent = indent,
            .has_name = strncmp(name, state->caller->function, length) == 0 && name[length] == '(',
            .first_line = state->decorated_line ? state->decorated_line : state->line};
        state->decorated_line = 0;
    } else if (*code == '@' && !state->decorated_line) {
        state->decorated_line = state->line;
    } else if (strncmp(code, "class ", strlen("class ")) == 0) {
        state->decorated_line = 0;
    } else if (calls(code, callee)) {
        block *inside = &state->blocks.items[state->blocks.count - 1];
        inside->found_line = state->line;
        inside->found_count++;
    }
}

uint64_t mt_python_calling_line(const mt_python_function *caller, const char *callee)
{
    FILE *source = *callee && is_source(caller->file) ? fopen(caller->file, "re") : NULL;
    if (!source)
        return 0;
    search state = {.caller = caller, .line = 1};
    MT_PUSH(&state.blocks)->has_name = strcmp(caller->function, "<module>") == 0;
    char *line = NULL;
    size_t capacity = 0;
    int quotes = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, source)) >= 0; state.line++) {
        char *text = line + (state.line == 1 ? mt_bom_bytes(line, (size_t)length) : 0);
        keep_code(text, &quotes);
        take_line(&state, text, callee);
    }
    while (state.blocks.count)
        close_block(&state);
    free(state.blocks.items);
    free(line);
    fclose(source);
    return state.answer;
}
