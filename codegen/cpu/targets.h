/* The part of a generated file that is compiled once for each instruction set, and the choice among them. */
#ifndef CODEGEN_CPU_TARGETS_H
#define CODEGEN_CPU_TARGETS_H

#include "codegen/codegen.h"
#include "codegen/file_scope.h"
#include "codegen/paste.h"
#include "codegen/unit.h"

/* Pastes the templates that the unit needs. */
void paste_templates(const Unit *unit, Paster *paster);

/* The table's type, each set's inclusion of this same file, and `choose_kernels`. */
void emit_target_choice(FileScope *scope, const Unit *unit, const Paster *paster, const CodeOptions *options);

/* What each of those inclusions sees. */
void emit_target_part(const FileScope *scope, const Unit *unit, const Paster *paster, const CodeOptions *options);

#endif
