load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "format",
    hdrs = [
        "dump_format.h",
        "dump_writer.h",
        "source_line.h",
    ],
    deps = ["//core/base"],
)

cc_library(
    name = "jit",
    srcs = [
        "jit_dump.cc",
        "line_bias.cc",
        "line_record.cc",
        "line_record.h",
        "perf_map.cc",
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
