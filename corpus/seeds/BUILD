load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_binary")

package(default_visibility = ["//fuzz:__subpackages__"])

# Seeds that no program writes, in a folder named after their fuzz target.
filegroup(
    name = "seeds",
    srcs = glob(["*_fuzzer/*"]),
)

py_binary(
    name = "text_seeds",
    srcs = ["text_seeds.py"],
)

py_binary(
    name = "archive_seeds",
    srcs = ["archive_seeds.py"],
)

py_binary(
    name = "compiled_seeds",
    srcs = ["compiled_seeds.py"],
)

cc_library(
    name = "seed_writer",
    srcs = ["seed_writer.cc"],
    hdrs = ["seed_writer.h"],
    deps = [
        "//core/base",
        "//core/file:output_directory",
        "//corpus:choices",
    ],
    alwayslink = True,
)

cc_binary(
    name = "generated_seeds",
    srcs = ["generated_seeds.cc"],
    deps = [
        ":seed_writer",
        "//corpus",
        "//corpus:go_program",
        "//corpus:scenarios",
    ],
)

cc_binary(
    name = "index_seeds",
    srcs = ["index_seeds.cc"],
    deps = [
        ":seed_writer",
        "//core/module:image",
        "//core/saved:save",
        "//corpus:debug_image",
        "//corpus:shared_places",
    ],
)

cc_binary(
    name = "jit_seeds",
    srcs = ["jit_seeds.cc"],
    deps = [
        ":seed_writer",
        "//corpus:jit_history",
    ],
)

cc_binary(
    name = "log_seeds",
    srcs = ["log_seeds.cc"],
    deps = [
        ":seed_writer",
        "//corpus/logs",
    ],
)

cc_binary(
    name = "unwind_seeds",
    srcs = ["unwind_seeds.cc"],
    deps = [":seed_writer"],
)
