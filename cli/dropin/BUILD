load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_test")

cc_library(
    name = "dropin",
    srcs = ["response_files.cc"],
    hdrs = [
        "frames.h",
        "response_files.h",
    ],
    visibility = ["//cli:__subpackages__"],
    deps = [
        "//cli/io",
        "//core/module",
        "//third_party:libiberty",
    ],
)

py_test(
    name = "dropin_test",
    srcs = ["dropin_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "llvm_test",
    srcs = ["llvm_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "variables_test",
    srcs = ["variables_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "names_test",
    srcs = ["names_test.py"],
    deps = ["//cli/testing"],
)

py_test(
    name = "markup_test",
    srcs = ["markup_test.py"],
    deps = ["//cli/testing"],
)
