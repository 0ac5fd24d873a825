load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "go",
    srcs = [
        "module_data.cc",
        "symbols.cc",
        "table.cc",
    ],
    hdrs = [
        "module_data.h",
        "symbols.h",
        "table.h",
    ],
    visibility = ["//core:inside"],
    deps = [
        "//core/base",
        "//core/elf",
    ],
)

cc_test(
    name = "table_test",
    srcs = ["table_test.cc"],
    copts = ["-O0"],
    deps = [
        ":go",
        "//core/elf:writer",
        "//third_party:gtest",
    ],
)
