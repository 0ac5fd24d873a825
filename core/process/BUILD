load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "process",
    srcs = [
        "address_space.cc",
        "file_cache.cc",
        "jit_files.cc",
        "kallsyms.cc",
        "kernel.cc",
        "kernel_module.cc",
        "live_process.cc",
        "mapping_tree.h",
        "running_kernel.cc",
    ],
    hdrs = [
        "address_space.h",
        "file_cache.h",
        "jit_files.h",
        "kallsyms.h",
        "kernel.h",
        "kernel_module.h",
        "live_process.h",
        "resolution.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core:image",
        "//core:source_lines",
        "//core/adjust:layout",
        "//core/base",
        "//core/elf",
        "//core/file",
        "//core/index",
        "//core/jit",
        "//core/sanitize",
    ],
)

cc_test(
    name = "process_test",
    size = "small",
    srcs = ["process_test.cc"],
    copts = ["-O0"],
    linkopts = ["-Wl,--build-id=md5"],
    deps = [
        ":process",
        "//core/elf",
        "//third_party:gtest",
    ],
)
