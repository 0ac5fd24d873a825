load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")

cc_library(
    name = "forms",
    srcs = [
        "advice.cc",
        "advice.h",
        "code_labels.cc",
        "code_labels.h",
        "flame_graph.cc",
        "flame_graph_script.h",
        "json_rows.cc",
        "rows.cc",
        "stacks.cc",
        "summary.cc",
        "table.cc",
        "texts.cc",
    ],
    hdrs = [
        "flame_graph.h",
        "json_rows.h",
        "rows.h",
        "stacks.h",
        "summary.h",
        "table.h",
        "texts.h",
    ],
    visibility = [
        "//bench:__pkg__",
        "//fuzz:__pkg__",
    ],
    deps = [
        "//cli/io",
        "//core/module",
        "//profile",
        "//profile:call_graph",
    ],
)

cc_library(
    name = "report",
    srcs = [
        "filter_options.cc",
        "filter_options.h",
        "progress_line.cc",
        "progress_line.h",
        "report.cc",
        "request.cc",
        "request.h",
    ],
    visibility = ["//cli:__pkg__"],
    deps = [
        ":forms",
        "//cli:common",
        "//cli/io",
        "//core/file:output_directory",
        "//profile",
        "//profile:pprof",
        "//profile:script",
    ],
)

py_test(
    name = "generated_test",
    srcs = ["generated_test.py"],
    data = ["//corpus/perf:write_session"],
    deps = ["//cli/testing"],
)

py_test(
    name = "recorded_test",
    srcs = ["recorded_test.py"],
    data = ["//jvmti:libsanesym-jvmti.so"],
    deps = ["//cli/testing"],
)

py_test(
    name = "evidence_test",
    srcs = ["evidence_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "records_test",
    srcs = ["records_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "questions_test",
    srcs = ["questions_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "which_file_test",
    srcs = ["which_file_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "reach_test",
    srcs = ["reach_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "reading_test",
    srcs = ["reading_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "stack_ends_test",
    srcs = ["stack_ends_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "pprof_test",
    srcs = ["pprof_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "dating_test",
    srcs = ["dating_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "running_test",
    srcs = ["running_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "kernel_test",
    srcs = ["kernel_test.py"],
    deps = ["//cli/testing"],
)
