#include "interpose/python/python_layout.h"

#include "interpose/loader.h"

#include <stdlib.h>

#define NO MT_PY_ABSENT
/* clang-format off */
static const mt_python_layout layouts[] = {
  /*        thread   frame                      code                                  str */
  {9,  0,   24, NO,  32, 24, 104, NO, NO, 108,  176, 104, 112, 120, 40, NO,  NO,  NO,   2, 48, 72},
  {10, 0,   24, NO,  32, 24, 96,  NO, NO, 100,  176, 104, 112, 120, 40, NO,  NO,  NO,   2, 48, 72},
  {11, 0,   56, 8,   32, 48, 56,  69, NO, 70,   184, 112, 120, 136, 72, 168, NO,  NO,   2, 48, 72},
  {12, 0,   56, 0,   0,  8,  56,  70, NO, 71,   192, 112, 120, 136, 68, 176, 92,  NO,   2, 40, 56},
  {13, 0,   72, NO,  0,  8,  56,  70, NO, 71,   200, 112, 120, 136, 68, 184, 92,  NO,   2, 40, 56},
  {13, 16,  72, NO,  0,  8,  56,  70, NO, 71,   216, 128, 136, 152, 84, 200, 108, NO,   2, 56, 72},
  {14, 0,   72, NO,  0,  8,  56,  74, NO, 75,   208, 112, 120, 136, 68, 192, 92,  NO,   2, 40, 56},
  {14, 16,  72, NO,  0,  8,  56,  78, 72, 79,   232, 128, 136, 152, 84, 208, 108, 224,  8, 56, 72},
  {15, 0,   72, NO,  0,  8,  56,  74, NO, 75,   208, 112, 120, 136, 68, 192, 92,  NO,   2, 40, 56},
  {15, 16,  72, NO,  0,  8,  56,  78, 72, 79,   232, 128, 136, 152, 84, 208, 108, 224,  8, 56, 72},
};
/* clang-format on */

/* The type of code objects tells a free-threaded build from the usual one, and both from a build
 * that traces references. */
static bool fits(const mt_python_layout *layout, const char *code_type, const void *type_type)
{
    const char *object = code_type + layout->object_start;
    return mt_word_at(object, MT_PY_OBJECT_TYPE) == (uintptr_t)type_type &&
           mt_word_at(object, MT_PY_TYPE_BASIC_SIZE) == (uintptr_t)layout->code_bytes;
}

/* The text starts "3.12.1 (main". An alpha or beta, "3.12.0b1", may differ from the release. */
static const mt_python_layout *layout_of(const char *version, const void *code_type,
                                         const void *type_type)
{
    if (strncmp(version, "3.", 2) != 0)
        return NULL;
    char *rest = NULL;
    long minor = strtol(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    if (*rest == 'a' || *rest == 'b')
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor == minor && fits(&layouts[i], code_type, type_type))
            return &layouts[i];
    }
    return NULL;
}

bool mt_python_find(mt_python_runtime *runtime)
{
    const char *(*version)(void) = mt_loader_symbol(NULL, "Py_GetVersion");
    if (!version)
        return false;
    const void *type_type = mt_loader_symbol(NULL, "PyType_Type");
    const void *code_type = mt_loader_symbol(NULL, "PyCode_Type");
    *runtime = (mt_python_runtime){
        .version = version(),
        .code_type = (uintptr_t)code_type,
        .is_initialized = mt_loader_symbol(NULL, "Py_IsInitialized"),
        .this_thread_state = mt_loader_symbol(NULL, "PyGILState_GetThisThreadState"),
        .main_interpreter = mt_loader_symbol(NULL, "PyInterpreterState_Main"),
        .first_thread_state = mt_loader_symbol(NULL, "PyInterpreterState_ThreadHead"),
    };
    if (runtime->is_initialized && runtime->this_thread_state && runtime->main_interpreter &&
        runtime->first_thread_state && type_type && code_type)
        runtime->layout = layout_of(runtime->version, code_type, type_type);
    return true;
}
