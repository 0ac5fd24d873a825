load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")

cc_library(
    name = "record",
    srcs = [
        "child.cc",
        "child.h",
        "perf_options.cc",
        "perf_options.h",
        "record.cc",
    ],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//cli:common",
        "//cli/io",
        "//core/file:system",
        "//profile",
    ],
)

py_test(
    name = "record_test",
    srcs = ["record_test.py"],
    deps = ["//cli/testing"],
)
