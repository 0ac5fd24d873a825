load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:__subpackages__"])

# The libraries use no test framework, so that fuzz targets can take them as their oracle.

cc_library(
    name = "oracle",
    srcs = ["oracle.cc"],
    hdrs = ["oracle.h"],
    deps = ["//core/base"],
)

cc_library(
    name = "symbolized_image",
    hdrs = ["symbolized_image.h"],
    deps = [
        "//core/module",
        "//core/module:image",
        "//core/symbolize",
    ],
)

cc_library(
    name = "checks",
    srcs = [
        "image_checks.cc",
        "symbol_checks.cc",
    ],
    hdrs = [
        "failure.h",
        "image_checks.h",
        "symbol_checks.h",
    ],
    deps = [
        ":oracle",
        ":symbolized_image",
        "//core/base",
        "//core/index",
        "//core/module:image",
        "//core/sanitize",
    ],
)

cc_library(
    name = "saved_properties",
    srcs = ["saved_properties.cc"],
    hdrs = [
        "failure.h",
        "saved_properties.h",
    ],
    deps = [
        ":symbolized_image",
        "//core/base",
        "//core/elf",
        "//core/module",
        "//core/saved:save",
    ],
)

cc_library(
    name = "properties",
    srcs = [
        "model_oracle.cc",
        "model_oracle.h",
        "properties.cc",
    ],
    hdrs = ["properties.h"],
    deps = [
        ":checks",
        ":oracle",
        "//core/base",
        "//core/module:image",
        "//corpus",
    ],
)

cc_library(
    name = "jit_properties",
    srcs = ["jit_properties.cc"],
    hdrs = ["jit_properties.h"],
    deps = [
        ":checks",
        "//core/jit",
        "//core/jit:jit_elf",
        "//core/module:image",
        "//corpus:choices",
        "//corpus:jit_history",
    ],
)

cc_library(
    name = "debug_properties",
    srcs = ["debug_properties.cc"],
    hdrs = ["debug_properties.h"],
    deps = [
        ":checks",
        "//core/file:output_directory",
        "//core/module:image",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:stubs",
    ],
)

cc_library(
    name = "go_properties",
    srcs = ["go_properties.cc"],
    hdrs = [
        "failure.h",
        "go_properties.h",
    ],
    deps = [
        ":symbolized_image",
        "//core/go",
        "//corpus:go_program",
    ],
)

cc_library(
    name = "owner_properties",
    srcs = ["owner_properties.cc"],
    hdrs = [
        "failure.h",
        "owner_properties.h",
    ],
    deps = [
        ":symbolized_image",
        "//corpus:shared_places",
    ],
)

cc_library(
    name = "relocation_properties",
    srcs = ["relocation_properties.cc"],
    hdrs = [
        "failure.h",
        "relocation_properties.h",
    ],
    deps = [
        "//core/base",
        "//core/elf",
        "//corpus:relocations",
    ],
)

cc_library(
    name = "recording_properties",
    srcs = [
        "lost_records.cc",
        "recording_properties.cc",
    ],
    hdrs = [
        "failure.h",
        "recording_properties.h",
    ],
    deps = [
        "//corpus:choices",
        "//corpus/perf:session",
        "//corpus/perf:writer",
        "//profile",
        "//profile/perf_data:format",
    ],
)

# The tests' own code needs no speed, and the frameworks' templates are slow to optimise.
UNOPTIMISED = ["-O0"]

cc_test(
    name = "random_test",
    srcs = ["random_test.cc"],
    copts = UNOPTIMISED,
    env = {"RC_PARAMS": "seed=1 max_success=2000"},
    deps = [
        ":checks",
        ":debug_properties",
        ":go_properties",
        ":jit_properties",
        ":owner_properties",
        ":properties",
        ":recording_properties",
        ":relocation_properties",
        "//corpus",
        "//corpus:choices",
        "//corpus:jit_history",
        "//corpus:loose_symbols",
        "//props/logs",
        "//props/process",
        "//props/unwind",
        "//props/unwind:recorded",
        "//third_party:gtest",
        "//third_party:rapidcheck",
    ],
)

cc_test(
    name = "saved_test",
    srcs = ["saved_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":saved_properties",
        "//core/saved:format",
        "//corpus",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:debug_scenarios",
        "//corpus:scenarios",
        "//corpus:shared_places",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "fixed_test",
    srcs = ["fixed_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":checks",
        ":properties",
        "//core/elf",
        "//core/index:timeline",
        "//core/sanitize",
        "//corpus",
        "//corpus:choices",
        "//corpus:loose_symbols",
        "//corpus:many_functions",
        "//corpus:scenarios",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "elfutils_test",
    srcs = ["elfutils_test.cc"],
    # It is its own real file with lines.
    copts = UNOPTIMISED + ["-g"],
    deps = [
        "//core/elf",
        "//core/module:image",
        "//corpus",
        "//corpus:choices",
        "//corpus:debug_image",
        "//third_party:gtest",
        "//third_party:libdw",
    ],
)

cc_test(
    name = "threads_test",
    srcs = ["threads_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":symbolized_image",
        "//core/module:image",
        "//corpus",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:many_functions",
        "//corpus:many_rows",
        "//props/interface:tour",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "lazy_index_test",
    srcs = ["lazy_index_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":checks",
        "//core/base",
        "//core/index",
        "//core/module:image",
        "//corpus:choices",
        "//corpus:many_functions",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "system_test",
    size = "small",
    srcs = ["system_test.cc"],
    copts = UNOPTIMISED,
    linkopts = ["-Wl,--wrap=write"],
    deps = [
        ":symbolized_image",
        "//core/base",
        "//core/elf",
        "//core/file:output_directory",
        "//core/space",
        "//corpus/perf:writer",
        "//profile",
        "//third_party:gtest",
    ],
)
