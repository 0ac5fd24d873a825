load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "choices",
    srcs = ["choices.cc"],
    hdrs = ["choices.h"],
    deps = ["//core/base"],
)

cc_library(
    name = "corpus",
    srcs = [
        "dynamic.cc",
        "generator.cc",
        "layout.cc",
        "link.cc",
        "link_steps.h",
        "loader.cc",
        "model.cc",
        "quirk.cc",
        "symbols.cc",
        "truth.cc",
        "unwind.cc",
    ],
    hdrs = [
        "generator.h",
        "link.h",
        "loader.h",
        "model.h",
        "quirk.h",
        "truth.h",
    ],
    deps = [
        ":choices",
        "//core/adjust:layout",
        "//core/base",
        "//core/elf:writer",
    ],
)

cc_library(
    name = "scenarios",
    srcs = ["scenarios.cc"],
    hdrs = ["scenarios.h"],
    # Tables that are built once; optimising them only slows the build.
    copts = ["-O0"],
    deps = [":corpus"],
)

cc_library(
    name = "debug_image",
    srcs = [
        "debug_entries.cc",
        "debug_entries.h",
        "debug_generator.cc",
        "debug_image.cc",
        "debug_lines.cc",
        "debug_lines.h",
        "debug_sections.cc",
        "debug_sections.h",
        "dialect.h",
    ],
    hdrs = [
        "debug_image.h",
        "debug_model.h",
    ],
    deps = [
        ":choices",
        ":corpus",
        "//core/base",
        "//core/elf:writer",
        "//core/jit:dwarf_encoding",
        "//third_party:libdeflate",
        "//third_party:zstd",
    ],
)

cc_library(
    name = "relocations",
    srcs = ["relocations.cc"],
    hdrs = ["relocations.h"],
    deps = [
        ":choices",
        "//core/base",
        "//core/elf:writer",
        "//core/jit:dwarf_encoding",
    ],
)

cc_library(
    name = "go_program",
    srcs = ["go_program.cc"],
    hdrs = ["go_program.h"],
    deps = [
        ":choices",
        "//core/base",
        "//core/elf:writer",
    ],
)

cc_library(
    name = "shared_places",
    srcs = ["shared_places.cc"],
    hdrs = ["shared_places.h"],
    deps = [
        ":choices",
        "//core/base",
        "//core/elf:writer",
    ],
)

cc_library(
    name = "stubs",
    srcs = ["stubs.cc"],
    hdrs = ["stubs.h"],
    deps = [
        ":choices",
        ":corpus",
        "//core/base",
    ],
)

cc_library(
    name = "debug_scenarios",
    hdrs = ["debug_scenarios.h"],
    deps = [
        ":debug_image",
        ":stubs",
    ],
)

cc_library(
    name = "loose_symbols",
    srcs = ["loose_symbols.cc"],
    hdrs = ["loose_symbols.h"],
    deps = [
        ":choices",
        "//core/base",
    ],
)

cc_library(
    name = "many_functions",
    srcs = ["many_functions.cc"],
    hdrs = ["many_functions.h"],
    deps = [
        ":choices",
        "//core/base",
        "//core/elf:writer",
    ],
)

cc_library(
    name = "many_rows",
    hdrs = ["many_rows.h"],
    deps = [":debug_image"],
)

cc_library(
    name = "jit_history",
    srcs = ["jit_history.cc"],
    hdrs = ["jit_history.h"],
    deps = [
        ":choices",
        "//core/base",
        "//core/jit:format",
    ],
)
