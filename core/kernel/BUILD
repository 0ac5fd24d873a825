load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//core:inside"])

cc_library(
    name = "kernel_module",
    srcs = [
        "arm64_stubs.cc",
        "kernel_module.cc",
    ],
    hdrs = [
        "arm64_stubs.h",
        "kernel_module.h",
    ],
    deps = [
        "//core/base",
        "//core/elf",
    ],
)

cc_library(
    name = "banner",
    srcs = ["banner.cc"],
    hdrs = ["banner.h"],
    visibility = [
        "//cli/filter:__pkg__",
        "//core:inside",
    ],
    deps = ["//core/elf"],
)

cc_library(
    name = "kallsyms",
    srcs = ["kallsyms.cc"],
    hdrs = ["kallsyms.h"],
    deps = [
        ":kernel_module",
        "//core/base",
        "//core/index",
        "//core/sanitize",
    ],
)

cc_test(
    name = "kernel_module_test",
    size = "small",
    srcs = ["kernel_module_test.cc"],
    copts = ["-O0"],
    deps = [
        ":kernel_module",
        "//core/elf:writer",
        "//third_party:gtest",
    ],
)
