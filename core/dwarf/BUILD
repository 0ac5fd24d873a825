load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "dwarf",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "details.h",
            "inputs.h",
            "reader.h",
            "test_sample.h",
        ],
    ),
    hdrs = [
        "inputs.h",
        "reader.h",
    ],
    visibility = [
        "//core/lines:__pkg__",
        "//core/module:__pkg__",
        "//fuzz:__subpackages__",
    ],
    deps = [
        ":details",
        "//core/base",
    ],
)

cc_library(
    name = "details",
    hdrs = ["details.h"],
    visibility = ["//core/module:__pkg__"],
)

cc_test(
    name = "reader_test",
    srcs = [
        "query_test.cc",
        "reader_test.cc",
        "test_sample.h",
        "variables_test.cc",
    ],
    copts = ["-O0"],
    deps = [
        ":dwarf",
        "//third_party:gtest",
    ],
)
