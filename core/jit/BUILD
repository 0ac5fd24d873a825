load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "format",
    hdrs = [
        "dump_format.h",
        "dump_writer.h",
        "source_line.h",
    ],
    deps = ["//core/base:bytes"],
)

cc_library(
    name = "jit",
    srcs = [
        "jit_dump.cc",
        "line_bias.cc",
        "line_record.cc",
        "line_record.h",
        "perf_map.cc",
        "v8_lines.cc",
        "v8_lines.h",
    ],
    hdrs = [
        "jit_dump.h",
        "line_bias.h",
        "perf_map.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":format",
        "//core/base",
        "//core/index:timeline",
    ],
)

cc_library(
    name = "dwarf_encoding",
    hdrs = ["dwarf_encoding.h"],
    deps = ["//core/elf:writer"],
)

cc_library(
    name = "dwarf_writer",
    srcs = ["dwarf_writer.cc"],
    hdrs = ["dwarf_writer.h"],
    deps = [
        ":dwarf_encoding",
        ":format",
        "//core/base",
        "//core/elf:writer",
    ],
)

cc_library(
    name = "jit_elf",
    srcs = ["jit_elf.cc"],
    hdrs = ["jit_elf.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":dwarf_writer",
        ":jit",
        "//core/base",
        "//core/elf:writer",
        "//third_party:xxhash",
    ],
)
