/* A method as generated code spells it. It needs only libc, so that the kernels' tests and benchmarks can print too. */
#ifndef CODEGEN_METHOD_H
#define CODEGEN_METHOD_H

#include "ir/plan/method.h"

typedef struct {
    const char *type; /* the runtime's */
    char initializer[320];
    bool varies; /* with the processor, so it reads `call` */
} MethodCode;

MethodCode method_code(Method method);

const char *c_encoding(gradc_encoding encoding);

#endif
