#!/usr/bin/env python3
"""Prints a runtime's row for daemon/script/layouts/, from that runtime's own headers.

usage: script_layout.py python|ruby|php INCLUDE_DIRECTORY...

It also checks the offsets that daemon/script/walk/ takes to be the same in all versions.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


@dataclass
class Recipe:
    preamble: str
    fields: dict[str, str]  # the C expression for each field of the row
    constants: dict[str, str]  # and for each constant of the walker


def evaluate(preamble: str, expressions: list[str], includes: list[str]) -> list[int]:
    prints = "".join(f'printf("%ld\\n", (long)({text}));' for text in expressions)
    source = f"{preamble}\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory) / "layout"
        subprocess.run(["cc", "-w", "-O1", "-fwhole-program", "-x", "c", "-", "-o", program,
                        *(f"-I{path}" for path in includes)], input=source, text=True, check=True)
        return [int(word) for word in subprocess.check_output([program]).split()]


def at(struct: str, member: str) -> str:
    return f"offsetof({struct}, {member})"


def published_python_fields() -> dict[str, str]:
    """From 3.13, the row only says where _Py_DebugOffsets has each offset."""
    members = {
        "runtime_interpreters_head": "runtime_state.interpreters_head",
        "interpreter_gil": "interpreter_state.ceval_gil",
        "interpreter_next": "interpreter_state.next",
        "interpreter_threads_head": "interpreter_state.threads_head",
        "thread_next": "thread_state.next",
        "thread_interpreter": "thread_state.interp",
        "thread_id": "thread_state.thread_id",
        "thread_frame": "thread_state.current_frame",
        "frame_previous": "interpreter_frame.previous",
        "frame_code": "interpreter_frame.executable",
        "frame_instruction": "interpreter_frame.instr_ptr",
        "frame_owner": "interpreter_frame.owner",
        "code_argument_count": "code_object.argcount",
        "code_first_line": "code_object.firstlineno",
        "code_file": "code_object.filename",
        "code_name": "code_object.qualname",
        "code_line_table": "code_object.linetable",
        "code_instructions": "code_object.co_code_adaptive",
        "ascii_size": "unicode_object.asciiobject_size",
    }
    return {name: at("_Py_DebugOffsets", member) for name, member in members.items()}


def fixed_python_fields(minor: int) -> dict[str, str]:
    frame = "PyFrameObject" if minor == 10 else "_PyInterpreterFrame"
    cframe = "CFrame" if minor == 10 else "_PyCFrame"
    return {
        "runtime_interpreters_head": at("_PyRuntimeState", "interpreters.head"),
        "runtime_gil": at("_PyRuntimeState", "ceval.gil") if minor < 12 else "0",
        "interpreter_gil": at("PyInterpreterState", "ceval.gil") if minor == 12 else "0",
        "interpreter_next": at("PyInterpreterState", "next"),
        "interpreter_threads_head":
            at("PyInterpreterState", "tstate_head" if minor == 10 else "threads.head"),
        "thread_next": at("PyThreadState", "next"),
        "thread_interpreter": at("PyThreadState", "interp"),
        "thread_id": at("PyThreadState", "thread_id"),
        "thread_frame": at("PyThreadState", "frame") if minor == 10 else "0",
        "thread_cframe": at("PyThreadState", "cframe"),
        "cframe_previous": at(cframe, "previous"),
        "cframe_frame": at(cframe, "current_frame") if minor > 10 else "0",
        "frame_previous": at(frame, "f_back" if minor == 10 else "previous"),
        "frame_code": at(frame, "f_code"),
        "frame_instruction": at(frame, "f_lasti" if minor == 10 else "prev_instr"),
        "frame_owner": at(frame, "owner") if minor == 12 else "0",
        "code_argument_count": at("PyCodeObject", "co_argcount"),
        "code_first_line": at("PyCodeObject", "co_firstlineno"),
        "code_file": at("PyCodeObject", "co_filename"),
        "code_name": at("PyCodeObject", "co_name" if minor == 10 else "co_qualname"),
        "code_line_table": at("PyCodeObject", "co_linetable"),
        "code_instructions": at("PyCodeObject", "co_code_adaptive") if minor > 10 else "0",
        "ascii_size": "sizeof(PyASCIIObject)",
    }


def python_recipe(includes: list[str]) -> Recipe:
    minor = evaluate('#include "patchlevel.h"', ["PY_MINOR_VERSION"], includes)[0]
    frames = ("frameobject.h" if minor == 10 else
              "internal/pycore_frame.h" if minor < 14 else "internal/pycore_interpframe_structs.h")
    headers = ["Python.h", "internal/pycore_runtime.h", "internal/pycore_interp.h", frames]
    constants = {
        "PYTHON_OBJECT_TYPE": at("PyObject", "ob_type"),
        "PYTHON_OBJECT_SIZE": at("PyASCIIObject", "length"),
        "PYTHON_TYPE_NAME": at("PyTypeObject", "tp_name"),
        "PYTHON_BYTES_DATA": at("PyBytesObject", "ob_sval"),
        "PYTHON_STRING_STATE": at("PyASCIIObject", "state"),
    }
    if minor >= 12:
        constants["PYTHON_FIRST_NATIVE_OWNER"] = "FRAME_OWNED_BY_FRAME_OBJECT + 1"
    fields = published_python_fields() if minor >= 13 else fixed_python_fields(minor)
    return Recipe("#define Py_BUILD_CORE\n" + "".join(f'#include "{name}"\n' for name in headers),
                  {"minor_version": "PY_MINOR_VERSION", **fields}, constants)


def ruby_recipe(includes: list[str]) -> Recipe:
    """Up to 3.2, one installed header has it all. Later versions need their source."""
    installed = [path for folder in includes for path in Path(folder).glob("rb_mjit_min_header*")]
    preamble = (f'#include "{installed[0]}"' if installed else
                '#include "vm_core.h"\n#include "iseq.h"')
    major, minor = evaluate('#include "ruby/version.h"',
                            ["RUBY_API_VERSION_MAJOR", "RUBY_API_VERSION_MINOR"], includes)
    version = 100 * major + minor
    body, context = "struct rb_iseq_constant_body", "rb_execution_context_t"
    length = "as.heap.len" if version < 303 else "len"
    fields = {
        "version": str(version),
        "context_thread": at(context, "thread_ptr"),
        "thread_context": at("rb_thread_t", "ec"),
        "frame_size": "sizeof(rb_control_frame_t)",
        "body_path": at(body, "location.pathobj"),
        "body_label": at(body, "location.label"),
        "body_first_line": at(body, "location.first_lineno"),
        "first_line_is_fixnum": "sizeof(((rb_iseq_location_t *)0)->first_lineno) == 8",
        "body_line_entries": at(body, "insns_info.body"),
        "body_line_count": at(body, "insns_info.size"),
        "body_line_index": at(body, "insns_info.succ_index_table"),
        "line_entry_size": "sizeof(struct iseq_insn_info_entry)",
        "embedded_length": at("struct RString", length) if version > 301 else "0",
        "embedded_bytes": at("struct RString", "as.embed.ary"),
    }
    constants = {
        "RUBY_CONTEXT_STACK": at(context, "vm_stack"),
        "RUBY_CONTEXT_STACK_WORDS": at(context, "vm_stack_size"),
        "RUBY_CONTEXT_FRAME": at(context, "cfp"),
        "RUBY_FRAME_PC": at("rb_control_frame_t", "pc"),
        "RUBY_FRAME_ISEQ": at("rb_control_frame_t", "iseq"),
        "RUBY_FRAME_ENVIRONMENT": at("rb_control_frame_t", "ep"),
        "RUBY_ISEQ_BODY": at("rb_iseq_t", "body"),
        "RUBY_BODY_WORDS": at(body, "iseq_size"),
        "RUBY_BODY_INSTRUCTIONS": at(body, "iseq_encoded"),
        "RUBY_STRING_LENGTH": at("struct RString", length),
        "RUBY_STRING_POINTER": at("struct RString", "as.heap.ptr"),
        "RUBY_ARRAY_ITEMS": at("struct RArray", "as.ary"),
        "RUBY_ARRAY_POINTER": at("struct RArray", "as.heap.ptr"),
        "RUBY_STRING": "RUBY_T_STRING",
        "RUBY_ARRAY": "RUBY_T_ARRAY",
        "RUBY_ISEQ": "RUBY_T_IMEMO | imemo_iseq << RUBY_FL_USHIFT",
        "RUBY_STRING_IS_ON_HEAP": "RSTRING_NOEMBED",
        "RUBY_ARRAY_IS_EMBEDDED": "RARRAY_EMBED_FLAG",
        "RUBY_FRAME_IS_DUMMY": "VM_FRAME_MAGIC_DUMMY",
        "RUBY_FRAME_IS_ENTRY": "VM_FRAME_FLAG_FINISH",
        "RUBY_FRAME_IS_NATIVE": "VM_FRAME_FLAG_CFRAME",
    }
    return Recipe(preamble, fields, constants)


def php_recipe(_includes: list[str]) -> Recipe:
    fields = {
        "api": "ZEND_MODULE_API_NO",
        "globals_frame": at("zend_executor_globals", "current_execute_data"),
        "function_opcode_count": at("zend_op_array", "last"),
        "function_opcodes": at("zend_op_array", "opcodes"),
        "function_file": at("zend_op_array", "filename"),
        "function_first_line": at("zend_op_array", "line_start"),
        "function_handler": at("zend_internal_function", "handler"),
        "generator_inner": at("zend_generator", "node.parent"),
        "generator_placeholder": at("zend_generator", "execute_fake"),
    }
    constants = {
        "PHP_FRAME_OPCODE": at("zend_execute_data", "opline"),
        "PHP_FRAME_FUNCTION": at("zend_execute_data", "func"),
        "PHP_FRAME_CALL_INFO": at("zend_execute_data", "This.u1.type_info"),
        "PHP_FRAME_PREVIOUS": at("zend_execute_data", "prev_execute_data"),
        "PHP_FUNCTION_NAME": at("zend_op_array", "function_name"),
        "PHP_FUNCTION_SCOPE": at("zend_op_array", "scope"),
        "PHP_CLASS_NAME": at("zend_class_entry", "name"),
        "PHP_STRING_TYPE": at("zend_string", "gc.u.type_info"),
        "PHP_STRING_LENGTH": at("zend_string", "len"),
        "PHP_STRING_BYTES": at("zend_string", "val"),
        "PHP_GENERATOR_FRAME": at("zend_generator", "execute_data"),
        "PHP_OPCODE_LINE": at("zend_op", "lineno"),
        "PHP_OPCODE_SIZE": "sizeof(zend_op)",
        "PHP_INTERNAL_FUNCTION": "ZEND_INTERNAL_FUNCTION",
        "PHP_USER_FUNCTION": "ZEND_USER_FUNCTION",
        "PHP_EVAL_CODE": "ZEND_EVAL_CODE",
        "PHP_STRING": "IS_STRING",
        "PHP_CALL_IS_ENTRY": "ZEND_CALL_TOP",
        "PHP_CALL_IS_GENERATOR": "ZEND_CALL_GENERATOR",
    }
    return Recipe('#define _GNU_SOURCE\n#include "php.h"\n#include "zend_generators.h"',
                  fields, constants)


def check_constants(language: str, recipe: Recipe, includes: list[str]) -> None:
    walker = f'#include <linux/types.h>\n#include "daemon/script/walk/{language}.h"'
    ours = evaluate(walker, list(recipe.constants), [str(TOP)])
    theirs = evaluate(recipe.preamble, list(recipe.constants.values()), includes)
    for name, our, their in zip(recipe.constants, ours, theirs):
        if our != their:
            sys.exit(f"{name} is {their} in this version, not {our}; make it a field of the layout")


def main() -> None:
    recipes = {"python": python_recipe, "ruby": ruby_recipe, "php": php_recipe}
    if len(sys.argv) < 3 or sys.argv[1] not in recipes:
        sys.exit(__doc__)
    language, includes = sys.argv[1], sys.argv[2:]
    recipe = recipes[language](includes)
    check_constants(language, recipe, includes)
    values = evaluate(recipe.preamble, list(recipe.fields.values()), includes)
    print("{")
    for name, value in zip(recipe.fields, values):
        if value:
            print(f"\t.{name} = {value},")
    print("},")


if __name__ == "__main__":
    main()
