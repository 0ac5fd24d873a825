load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "address_space",
    hdrs = ["address_space.h"],
    deps = [
        "//core/base",
        "//core/module",
    ],
)

cc_library(
    name = "space",
    srcs = [
        "given_mappings.cc",
        "inherited_perf_map.cc",
        "inherited_perf_map.h",
        "jit_files.cc",
        "kernel.cc",
        "kernel_files.cc",
        "kernel_lists.cc",
        "kernel_lists.h",
        "live_process.cc",
        "mapped_area.h",
        "mapped_modules.cc",
        "mapping_query.cc",
        "mapping_query.h",
        "mapping_tree.h",
        "moved_code.cc",
        "moved_code.h",
        "permanent_files.cc",
        "process_code.cc",
        "process_folder.cc",
        "process_mappings.cc",
        "process_snapshot.cc",
        "running_kernel.cc",
        "tagged_address.cc",
        "tagged_address.h",
        "watched_file.cc",
    ],
    hdrs = [
        "given_mappings.h",
        "jit_files.h",
        "kernel.h",
        "kernel_files.h",
        "live_process.h",
        "mapped_modules.h",
        "permanent_files.h",
        "process_code.h",
        "process_folder.h",
        "process_mappings.h",
        "process_snapshot.h",
        "watched_file.h",
    ],
    implementation_deps = [
        "//core/elf",
        "//core/kernel:banner",
        "//core/kernel:kallsyms",
        "//core/saved:format",
    ],
    deps = [
        ":address_space",
        "//core/base",
        "//core/file",
        "//core/module",
        "//core/unwind",
    ],
)

cc_test(
    name = "space_test",
    size = "small",
    srcs = [
        "kernel_lists.h",
        "kernel_test.cc",
        "mapping_query.h",
        "mappings_test.cc",
        "space_test.cc",
    ],
    copts = ["-O0"],
    linkopts = [
        "-Wl,--build-id=md5",
        # It copies itself, and copies with DWARF 5 inside are not shared.
        "-Wl,--strip-debug",
    ],
    deps = [
        ":space",
        "//core/elf",
        "//core/elf:writer",
        "//core/jit:format",
        "//core/kernel:kallsyms",
        "//core/saved:format",
        "//props:symbolized_image",
        "//third_party:gtest",
    ],
)
