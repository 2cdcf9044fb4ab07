#include "interpose/python/python_layout.h"

#include <dlfcn.h>
#include <stdlib.h>

#define NONE MT_PY_ABSENT
/* clang-format off */
static const mt_python_layout layouts[] = {
    /*     thread     frame                   code                               str */
    {10,   24, NONE,  32, 24, 96, NONE, 100,  176, 104, 112, 120, 40, NONE, NONE,  48, 72},
    {11,   56, 8,     32, 48, 56, 69,   70,   184, 112, 120, 136, 72, 168,  NONE,  48, 72},
    {12,   56, 0,     0,  8,  56, 70,   71,   192, 112, 120, 136, 68, 176,  92,    40, 56},
    {13,   72, NONE,  0,  8,  56, 70,   71,   200, 112, 120, 136, 68, 184,  92,    40, 56},
};
/* clang-format on */

/* The text starts "3.12.1 (main". An alpha or beta, "3.12.0b1", may differ from the release. */
static const mt_python_layout *layout_of(const char *version)
{
    if (strncmp(version, "3.", 2) != 0)
        return NULL;
    char *rest = NULL;
    long minor = strtol(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    if (*rest == 'a' || *rest == 'b')
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

bool mt_python_find(mt_python_runtime *runtime)
{
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!version) {
        dlerror(); /* The program must not find our failure there. */
        return false;
    }
    const void *type_type = dlsym(RTLD_DEFAULT, "PyType_Type");
    const void *code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    *runtime = (mt_python_runtime){
        .layout = layout_of(version()),
        .code_type = (uintptr_t)code_type,
        .is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized"),
        .this_thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"),
        .main_interpreter = dlsym(RTLD_DEFAULT, "PyInterpreterState_Main"),
        .first_thread_state = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead"),
    };
    dlerror();
    /* Free-threaded and reference-tracing builds have a longer object header, and fail here. */
    return runtime->layout && runtime->is_initialized && runtime->this_thread_state &&
           runtime->main_interpreter && runtime->first_thread_state && type_type && code_type &&
           mt_word_at(code_type, MT_PY_OBJECT_TYPE) == (uintptr_t)type_type &&
           mt_word_at(code_type, MT_PY_TYPE_BASIC_SIZE) == (uintptr_t)runtime->layout->code_bytes;
}
