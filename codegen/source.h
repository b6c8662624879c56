/* The parts of a generated source file that both back ends have. */
#ifndef CODEGEN_SOURCE_H
#define CODEGEN_SOURCE_H

#include "codegen/codegen.h"
#include "codegen/file_scope.h"
#include "codegen/paste.h"
#include "codegen/unit.h"

/* The name by which a linked model is created, which only this version's runtime library defines. */
const char *stamped_create(Arena *arena);

/* Pastes a file of codegen/frame/. */
void emit_frame(Emitter *e, const char *name);

/* From the feature macros to the header's inclusion, and what must come before the runtime. `variant`, which is part
 * of a macro's name, stands for all that the back end varies in the runtime. */
void emit_preamble(FileScope *scope, const Build *build, const CodeOptions *options, const char *variant);

/* Pastes the files that every model's host code needs. */
void paste_model_runtime(Paster *paster, const CodeOptions *options);

/* The steps and programs, the spec that has been printed of them, and the entry points. */
void emit_model(FileScope *scope, const Unit *unit, const Emitter *spec, const CodeOptions *options);

/* The calls of the user's C, whose headers no code of gradc's follows, and the end of the preamble's settings. */
void emit_ending(FileScope *scope, const Build *build, const CodeOptions *options);

const char *generate_cpu_source(const Build *build, const CodeOptions *options);
const char *generate_cuda_source(const Build *build, const CodeOptions *options);

#endif
