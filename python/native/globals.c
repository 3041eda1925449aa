/* What lives as long as the process. */
#include "native.h"

sb_context *context;
python_hooks hooks;
python_names names;

#define INTERN(name) &&(names.name = PyUnicode_InternFromString(#name))

bool intern_names(void) {
    return (names.array = PyUnicode_InternFromString("__array__")) &&
           (names.dlpack = PyUnicode_InternFromString("__dlpack__")) ATTRIBUTE_NAMES(INTERN);
}
