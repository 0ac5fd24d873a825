load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")
load(":fuzz_target.bzl", "fuzz_target")

package(default_visibility = ["//fuzz:__subpackages__"])

cc_library(
    name = "require",
    hdrs = ["require.h"],
)

cc_library(
    name = "replay",
    srcs = [
        "damage.cc",
        "damage.h",
        "replay.cc",
    ],
    deps = [
        ":require",
        "//core/base",
        "//corpus:choices",
    ],
)

cc_library(
    name = "debug_data",
    hdrs = [
        "frames.h",
        "parts.h",
        "sysroot.h",
    ],
    deps = [
        ":require",
        "//core/base",
        "//core/dwarf",
    ],
)

cc_library(
    name = "any_elf",
    srcs = ["any_elf.cc"],
    hdrs = ["any_elf.h"],
    deps = [
        ":require",
        "//core/base",
        "//core/module:image",
        "//props:checks",
    ],
)

py_test(
    name = "limits_test",
    srcs = [
        "hostile_files.py",
        "limits_test.py",
    ],
    # It limits the processor time of each call.
    tags = ["needs-optimisation"],
    # Sanitizers reserve terabytes of address space.
    target_compatible_with = select({
        "//:sanitized": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = ["//cli/testing"],
)

fuzz_target(
    name = "elf_fuzzer",
    damaged = 4000,
    dictionary = "elf.dict",
    seed_writer = [
        "//corpus/seeds:compiled_seeds",
        "//corpus/seeds:generated_seeds",
    ],
    deps = [":any_elf"],
)

fuzz_target(
    name = "headers_fuzzer",
    damaged = 4000,
    max_len = 512,
    seed_writer = "//corpus/seeds:generated_seeds",
    deps = [
        ":any_elf",
        "//core/elf",
        "//corpus",
    ],
)

fuzz_target(
    name = "generator_fuzzer",
    # Damaged choices are only other choices, which //props:random_test tries.
    damaged = 0,
    max_len = 640,
    seed_writer = "//corpus/seeds:generated_seeds",
    deps = [
        "//corpus",
        "//props:properties",
    ],
)

fuzz_target(
    name = "sanitizer_fuzzer",
    damaged = 500,
    max_len = 1024,
    seed_writer = "//corpus/seeds:generated_seeds",
    deps = [
        "//corpus:loose_symbols",
        "//props:checks",
    ],
)

fuzz_target(
    name = "saved_index_fuzzer",
    damaged = 3000,
    max_len = 8192,
    seed_writer = "//corpus/seeds:index_seeds",
    deps = [
        "//core/saved:format",
        "//props:saved_properties",
    ],
)

fuzz_target(
    name = "go_fuzzer",
    max_len = 8192,
    seed_writer = "//corpus/seeds:generated_seeds",
    deps = [
        ":any_elf",
        "//props:go_properties",
    ],
)

fuzz_target(
    name = "dwarf_fuzzer",
    damaged = 10000,
    max_len = 4096,
    seed_writer = "//corpus/seeds:compiled_seeds",
    deps = [
        ":debug_data",
        "//core/dwarf",
    ],
)

fuzz_target(
    name = "debug_files_fuzzer",
    damaged = 6000,
    dictionary = "elf.dict",
    max_len = 8192,
    seed_writer = "//corpus/seeds:compiled_seeds",
    deps = [
        ":debug_data",
        "//core/elf",
        "//core/module:image",
    ],
)

fuzz_target(
    name = "kallsyms_fuzzer",
    damaged = 10000,
    max_len = 4096,
    deps = [
        "//core/kernel:kallsyms",
        "//props:checks",
    ],
)

fuzz_target(
    name = "kernel_fuzzer",
    dictionary = "elf.dict",
    max_len = 8192,
    seed_writer = "//corpus/seeds:compiled_seeds",
    deps = [
        ":debug_data",
        "//core/space",
        "//props:symbolized_image",
    ],
)

fuzz_target(
    name = "archive_fuzzer",
    damaged = 10000,
    max_len = 2048,
    seed_writer = "//corpus/seeds:archive_seeds",
    deps = ["//core/file"],
)

fuzz_target(
    name = "maps_fuzzer",
    damaged = 5000,
    max_len = 4096,
    deps = ["//core/space"],
)

fuzz_target(
    name = "text_fuzzer",
    damaged = 10000,
    dictionary = "text.dict",
    max_len = 4096,
    seed_writer = "//corpus/seeds:text_seeds",
    deps = [
        "//cli/addr2line:name_request",
        "//cli/io",
        "//cli/llvm_symbolizer:llvm_request",
        "//core/base",
        "//third_party:rapidjson",
    ],
)

fuzz_target(
    name = "log_fuzzer",
    dictionary = "log.dict",
    max_len = 2048,
    seed_writer = "//corpus/seeds:log_seeds",
    deps = [
        ":debug_data",
        "//corpus/logs",
        "//props/logs",
    ],
)

fuzz_target(
    name = "demangle_fuzzer",
    damaged = 30000,
    dictionary = "demangle.dict",
    max_len = 4096,
    seed_writer = "//corpus/seeds:text_seeds",
    deps = ["//core/demangle"],
)

fuzz_target(
    name = "jitdump_fuzzer",
    damaged = 2000,
    dictionary = "jitdump.dict",
    max_len = 4096,
    seed_writer = "//corpus/seeds:jit_seeds",
    deps = [
        "//core/jit",
        "//props:jit_properties",
    ],
)

fuzz_target(
    name = "perf_map_fuzzer",
    damaged = 5000,
    dictionary = "perf_map.dict",
    max_len = 1024,
    seed_writer = "//corpus/seeds:jit_seeds",
    deps = ["//core/jit"],
)

fuzz_target(
    name = "report_fuzzer",
    damaged = 4000,
    max_len = 8192,
    seed_writer = "//corpus/perf:write_session",
    deps = [
        "//cli/report:forms",
        "//profile",
        "//profile:pprof",
        "//profile:script",
        "//props:recording_properties",
    ],
)

fuzz_target(
    name = "unwind_fuzzer",
    damaged = 4000,
    max_len = 512,
    seed_writer = "//corpus/seeds:unwind_seeds",
    deps = [
        "//corpus:choices",
        "//props/unwind",
    ],
)
