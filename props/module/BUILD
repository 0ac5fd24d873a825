load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "module_test",
    srcs = [
        "forged_index_test.cc",
        "lifetime_test.cc",
        "naming_test.cc",
        "sketch.h",
    ],
    copts = ["-O0"],
    deps = [
        "//core/base",
        "//core/elf:writer",
        "//core/file:output_directory",
        "//core/module",
        "//core/module:image",
        "//core/saved:format",
        "//core/saved:save",
        "//core/symbolize",
        "//props:saved_properties",
        "//props:symbolized_image",
        "//third_party:gtest",
    ],
)
